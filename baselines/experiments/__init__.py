"""From a study file to its runs, and from runs to a report. A file for each step:

study.py      reads and checks a study file, with `study_entries`
sweep.py      does the runs that a folder lacks, with `sweep_folder` and `running/`
results.py    loads them
summary.py    scores them, with `measuring/`
report.py     draws and tabulates them, with `reporting/`
"""
