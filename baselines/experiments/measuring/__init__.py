"""From runs to numbers: `phases` and `measures` for one run; `groups` and `intervals` for seeds."""
