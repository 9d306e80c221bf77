"""The one step that decides which files are one phone's timeline. docs/timelines.md gives the rules.

`sources` walks directories, `summary` reads each file's ends, `duplicates` and `grouping` decide what joins, `planning`
calls those in turn, and `joining` reads a timeline as one recording.
"""

from runtime.diary.timelines.joining import open_timeline
from runtime.diary.timelines.lookup import find_timelines
from runtime.diary.timelines.planning import Plan, plan_timelines
from runtime.diary.timelines.timeline import Part, Source, Timeline

__all__ = ["Part", "Plan", "Source", "Timeline", "find_timelines", "open_timeline", "plan_timelines"]
