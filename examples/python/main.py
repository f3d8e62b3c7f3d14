"""Plans an MI300X and packs Ascend launch attributes."""

import argparse
import json
import struct
from pathlib import Path

from core import RUNNING, Core, floats, ints

ASK_UNITS, ASK_SHARE, ASK_REST = 1, 2, 3
ATTR_SCHEM_MODE, ATTR_TIMEOUT_US = 1, 8
ANY_GPU = -1


def plan(core, model, asks):
    """Divides one GPU, and returns each tenant's CUs as ranges."""
    data = ints(0)  # the asks as given, not the nearest plan
    data += ints(1, *model)  # one model
    data += ints(1, 0) + floats(0)  # one GPU of that model, with no memory to divide
    data += ints(len(asks))
    for kind, amount in asks:
        data += ints(kind, ANY_GPU, 1) + floats(amount, 0)

    status, _ = core.call("planBegin", data=data)
    while status == RUNNING:
        status, _ = core.call("planStep", 64)
    _, result = core.call("planFinish")

    outcome, _exhaustive = struct.unpack_from("<2i", result)
    if outcome != 0:
        raise ValueError(f"the tenants do not fit: outcome {outcome}")
    ranges = [""] * len(asks)
    rest = result[8:]
    while rest:
        tenant, _gpu, _effective_cus, words = struct.unpack_from("<4i", rest)
        end = 16 + 4 * words
        _, text = core.call("maskToRanges", data=rest[12:end])
        ranges[tenant] = text.decode()
        rest = rest[end:]
    return ranges


def pack_attributes(core, attributes):
    data = ints(len(attributes)) + b"".join(struct.pack("<iQ", *item) for item in attributes.items())
    _, packed = core.call("ascendPackAttrs", 1, len(attributes), data=data)
    return packed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds coremask.wasm and catalogue.json")
    folder = parser.parse_args().folder
    try:
        catalogue = json.loads((folder / "catalogue.json").read_bytes())
        core = Core(folder / "coremask.wasm")
    except OSError as error:
        parser.error(str(error))
    devices = {device["name"]: device for device in catalogue["devices"]}

    asks = {"chat": (ASK_SHARE, 0.25), "embed": (ASK_UNITS, 32), "batch": (ASK_REST, 0)}
    for name, cus in zip(asks, plan(core, devices["mi300x"]["plan"]["model"], asks.values())):
        print(f"{name}: HSA_CU_MASK=0:{cus}")

    print("attributes:", pack_attributes(core, {ATTR_SCHEM_MODE: 1, ATTR_TIMEOUT_US: 5}).hex())


if __name__ == "__main__":
    main()
