"""Prints the milliseconds of the import, of the first call, and of the median later call."""

import time

start = time.perf_counter()
import coremask  # noqa: E402

marks = [start, time.perf_counter()]
for _ in range(501):
    coremask.plan({"device": "mi300x", "tenants": [{"name": "chat", "share": "25%"}, {"name": "batch", "share": "rest"}]})
    marks.append(time.perf_counter())
imported, first, *later = [1e3 * (end - begin) for begin, end in zip(marks, marks[1:])]
print(imported, first, sorted(later)[len(later) // 2])
