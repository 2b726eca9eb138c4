"""The ways in which people lay out a coded table. Each module is a step towards a text and its label.

`reshape` and `totals` settle what the rows are, `ticks` and `names` read several columns as a set of classes,
`coded` tells a row with no class from one that nobody has read, and `coders` makes one label of several.
"""
