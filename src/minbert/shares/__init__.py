"""How often each class occurs in a table, and what changed.

`cells` sorts rows into groups and periods, and `tally` adds the model's answers up for each. `splits` finds
where they differ, `estimate` gives shares and intervals, and `analysis` joins these into a `Shares`.
"""
