"""Makes the calls on standard input, one JSON object a line, and prints each one's status and result."""

import base64
import json
import sys

from core import Core, JobError

core = Core(sys.argv[1])
for line in sys.stdin:
    call = json.loads(line)
    data = base64.b64decode(call["input"]) if "input" in call else None
    try:
        status, result = core.call(call["job"], *call["args"], data=data)
    except JobError as error:
        status, result = error.status, error.result
    print(status, result.hex())
