"""From a study file to its runs, and from runs to measures, figures and a report."""
