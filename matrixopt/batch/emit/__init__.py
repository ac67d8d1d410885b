"""The code of a batched loop.

`rewrite.py` puts a loop over groups ahead of the original, which stays for the trips that are left over and
for any group that fails a check. `group.py` emits a group, `lanes.py` its terms and `totals.py` its sums.
`runs.py` cuts the records for the transposes of `records.py`.
"""
