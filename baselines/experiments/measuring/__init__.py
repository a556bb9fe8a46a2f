"""From runs to numbers: `references`, `scores`, `phases` and `measures` for one run; `groups`,
`intervals` and `curves` for its seeds.
"""
