"""coremask's H100 model in SimPy, for streams of one process and one priority that share all SMs.

    h100_simpy.py CATALOGUE KERNELS

KERNELS is a JSON list with one kernel for each stream. Prints the run's milliseconds and every launch's times.
A stream is a process. A block is only a timeout with a callback, which is SimPy's cheapest event.
"""

import json
import struct
import sys
import time
from operator import attrgetter

import simpy

LOW_64_BITS = 2**64 - 1
WARP_THREADS = 32
MOST_SPARE_BYTES = 132 * 1024
by_rank = attrgetter("rank")


def scatter(value):
    """SplitMix64, as a fraction from 0 up to 1."""
    bits = (value + 0x9E3779B97F4A7C15) & LOW_64_BITS
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & LOW_64_BITS
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & LOW_64_BITS
    return ((bits ^ (bits >> 31)) >> 11) / 2**53


class Sm:
    def __init__(self, index, rank, cold_us):
        self.index, self.rank, self.cold_us = index, rank, cold_us
        self.warps = self.blocks = self.carve_out = self.starting_until = 0
        self.last_stream = None


class Gpu:
    def __init__(self, env, words):
        """Takes the words of the catalogue's `simulate.policy`."""
        sms = words[1]
        order, (threads, self.most_blocks, self.block_bytes, sizes, *rest) = words[2 : 2 + sms], words[2 + sms :]
        self.env, self.most_warps, self.carve_outs = env, threads // WARP_THREADS, rest[:sizes]
        times = struct.unpack("<9d", struct.pack("<18i", *rest[sizes:]))
        self.warp_us, cold_us, self.jitter_us, self.gather_us = times[:4]
        self.reconfigure_us, self.hand_over_us, self.launch_gap_us = times[4:7]
        self.sms = [Sm(index, rank, cold_us * scatter(index)) for rank, index in enumerate(order)]
        # Only the first stream in the queue may place blocks, on the SMs that are listed.
        self.queue, self.owner, self.listed = [], None, set()

    def carve_out_for(self, size):
        return next((carve_out for carve_out in self.carve_outs if carve_out >= size), self.carve_outs[-1])

    def renew_owner(self):
        first = self.queue[0] if self.queue else None
        if first is not self.owner:
            self.owner, self.listed = first, set(self.sms)
            if first:
                first.fill()


class Stream:
    def __init__(self, gpu, kernel):
        self.gpu, self.env, self.block_us = gpu, gpu.env, kernel["blockUs"]
        self.warps = -(-kernel["threads"] // WARP_THREADS)
        self.occupancy = min(gpu.most_blocks, gpu.most_warps // self.warps)
        self.least_carve_out = gpu.carve_out_for(self.occupancy * gpu.block_bytes)
        spare_blocks = min(gpu.most_blocks, self.occupancy * (1 if kernel["threads"] >= 1024 else 4))
        spare = gpu.carve_out_for(min(MOST_SPARE_BYTES, spare_blocks * gpu.block_bytes))
        self.carve_out = max(self.least_carve_out, spare)
        self.unplaced = self.resident = 0
        self.is_gathering = False
        self.launches = []
        self.env.process(self.run(kernel["blocks"], kernel["count"]))

    def run(self, blocks, count):
        env, gpu = self.env, self.gpu
        submitted = 0
        for _ in range(count):
            self.unplaced, self.started, self.done = blocks, float("inf"), env.event()
            gpu.queue.append(self)
            gpu.renew_owner()
            yield self.done
            self.launches.append([submitted, self.started, env.now])
            submitted = env.now
            yield env.timeout(gpu.launch_gap_us)

    def room_on(self, sm):
        gpu = self.gpu
        if sm.blocks == 0:
            return self.occupancy
        if sm.carve_out < self.least_carve_out:
            return 0
        most_blocks = min(gpu.most_blocks, sm.carve_out // gpu.block_bytes)
        return min((gpu.most_warps - sm.warps) // self.warps, most_blocks - sm.blocks)

    def fill(self):
        """Each block goes to the SM with most room."""
        rooms = [(sm, room) for sm in sorted(self.gpu.listed, key=by_rank) if (room := self.room_on(sm))]
        self.gpu.listed.clear()
        for level in range(max([room for _, room in rooms], default=0), 0, -1):
            for sm, room in rooms:
                if room >= level and self.unplaced:
                    self.place(sm)

    def place(self, sm):
        env, gpu = self.env, self.gpu
        now = env.now
        if sm.blocks == 0:
            sm.carve_out = self.carve_out
        sm.blocks += 1
        sm.warps += self.warps
        late = gpu.jitter_us * scatter(self.unplaced << 16 | sm.index)
        if sm.last_stream is not self:
            late += sm.cold_us
            sm.last_stream = self
        start = max(now + late, sm.starting_until)
        sm.starting_until = start + gpu.warp_us * self.warps
        if start < self.started:
            self.started = start
        env.timeout(start - now + self.block_us, sm).callbacks.append(self.on_block_end)
        self.resident += 1
        self.unplaced -= 1
        if self.unplaced == 0:
            env.timeout(gpu.hand_over_us).callbacks.append(self.on_hand_over)

    def on_block_end(self, event):
        gpu, sm = self.gpu, event.value
        sm.blocks -= 1
        sm.warps -= self.warps
        owner = gpu.owner
        if owner and owner.unplaced:
            gpu.listed.add(sm)
            if not owner.is_gathering:
                owner.is_gathering = True
                reconfigures = sm.blocks == 0 and sm.carve_out < owner.least_carve_out
                delay = gpu.reconfigure_us if reconfigures else gpu.gather_us
                self.env.timeout(delay).callbacks.append(owner.on_gathered)
        self.resident -= 1
        if self.resident == 0 and self.unplaced == 0:
            self.done.succeed()

    def on_gathered(self, _event):
        self.is_gathering = False
        self.fill()

    def on_hand_over(self, _event):
        self.gpu.queue.remove(self)
        self.gpu.renew_owner()


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        h100 = next(entry for entry in json.load(file)["devices"] if entry["name"] == "h100")
    start = time.process_time()
    gpu = Gpu(simpy.Environment(), h100["simulate"]["policy"])
    streams = [Stream(gpu, kernel) for kernel in json.loads(sys.argv[2])]
    gpu.env.run()
    milliseconds = 1000 * (time.process_time() - start)
    print(json.dumps({"ms": milliseconds, "launches": [stream.launches for stream in streams]}))


if __name__ == "__main__":
    main()
