"""coremask's model of requests in SimPy, for tenants of one process with Poisson arrivals and slices of their own.

Standard input is a JSON list of runs: for the low end of the range, the prediction and the high end. Each has the
cost of every tenant's step already worked out. Prints the milliseconds of all three, and each tenant's figures.
Only one timeout with a callback is ever pending, which is SimPy's cheapest event, and speeds are remembered.
"""

import json
import struct
import sys
import time
from math import inf, log, sqrt
from operator import attrgetter

import simpy
from h100_simpy import LOW_64_BITS, scatter

KNEE = 1.33
SLOWDOWNS = [1, 1.25, 1.5, 2, 3, 5]
MOST_EXACT = 16_384
DROPPED_BITS = 42
by_due = attrgetter("due")


def mix(value):
    """SplitMix64. `scatter` has a copy of its own, which saves it a call."""
    bits = (value + 0x9E3779B97F4A7C15) & LOW_64_BITS
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & LOW_64_BITS
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & LOW_64_BITS
    return bits ^ (bits >> 31)


def latency_at(demand):
    return sqrt(1 + KNEE * KNEE * demand * demand)


class Server:
    def __init__(self, index, seed, given):
        figures = given["cost"]["figures"]
        self.step_us = figures[:6]
        self.demand, self.sensitivity, self.crowd_loss, self.card_share = figures[6:10]
        self.count, self.last = given["count"], given["count"] + given["extra"]
        self.scale, self.added_us, self.stretch = given["scale"], given["addedUs"], given["stretch"]
        self.stays_busy, (self.every_us,) = given["staysBusy"], given["timesUs"]
        self.bit, self.draw = 1 << index, mix(mix(seed & LOW_64_BITS) + given["seed"])
        self.served, self.latencies = 0, []
        self.arrival = self.due = self.since = 0.0
        self.left, self.service_us = 1.0, inf

    def service_us_beside(self, demand, card_share, loss_scale):
        latency = latency_at(self.demand + demand) / latency_at(self.demand)
        slowdown = 1 + loss_scale * (self.sensitivity * (latency - 1) + self.crowd_loss * min(1, card_share))
        at = sum(known < slowdown for known in SLOWDOWNS[1:-1])
        part = (slowdown - SLOWDOWNS[at]) / (SLOWDOWNS[at + 1] - SLOWDOWNS[at])
        step_us = self.step_us[at] + max(0, part * (self.step_us[at + 1] - self.step_us[at]))
        return self.scale * step_us + self.added_us

    def percentile(self, percent):
        """By nearest rank. Of many latencies, coremask gives the middle of a bucket of 0.1 %."""
        ranked = self.latencies
        value = ranked[(len(ranked) * percent + 99) // 100 - 1]
        if len(ranked) <= MOST_EXACT:
            return value
        bucket = struct.unpack("<Q", struct.pack("<d", value))[0] >> DROPPED_BITS
        (middle,) = struct.unpack("<d", struct.pack("<Q", (2 * bucket + 1) << (DROPPED_BITS - 1)))
        return max(ranked[0], min(ranked[-1], middle))


class Card:
    def __init__(self, run):
        self.env = simpy.Environment()
        self.servers = [Server(index, run["seed"], given) for index, given in enumerate(run["servers"])]
        self.loss_scale, self.unfinished = run["neighbourScale"], len(self.servers)
        self.busy, self.speeds, self.next = 0, {}, self.servers[0]
        self.callbacks = [self.on_due]
        self.env.timeout(0).callbacks = self.callbacks

    def work_out_speeds(self):
        busy = [server for server in self.servers if self.busy & server.bit]
        demand, card_share = sum(each.demand for each in busy), sum(each.card_share for each in busy)
        speeds = self.speeds[self.busy] = [
            (each, each.service_us_beside(demand - each.demand, card_share - each.card_share, self.loss_scale))
            for each in busy
            if each.served < each.last
        ]
        return speeds

    def on_due(self, _event):
        server = self.next
        now = server.due
        changes = True
        if self.busy & server.bit:
            server.served = served = server.served + 1
            if served <= server.count:
                server.latencies.append(now - server.arrival)
            if served == server.count:
                self.unfinished -= 1
                if not self.unfinished:
                    return
                server.every_us *= server.stretch
                server.scale *= server.stretch
                self.speeds.clear()
            if served == server.last:
                server.due = inf
                self.speeds.clear()
                if not server.stays_busy:
                    self.busy ^= server.bit
            else:
                server.arrival = arrival = server.arrival - server.every_us * log(1 - scatter(server.draw))
                server.draw += 1
                if arrival <= now:
                    server.left, server.since, server.due = 1.0, now, now + server.service_us
                    changes = served == server.count
                else:
                    server.due = arrival
                    self.busy ^= server.bit
        else:
            self.busy |= server.bit
            server.left, server.since, server.service_us = 1.0, now, inf
        if changes and self.busy:
            for each, service_us in self.speeds.get(self.busy) or self.work_out_speeds():
                if service_us != each.service_us:
                    left = each.left - (now - each.since) / each.service_us
                    each.left, each.since, each.service_us = left, now, service_us
                    each.due = now + left * service_us if left > 0 else now
        self.next = first = min(self.servers, key=by_due)
        self.env.timeout(first.due - now).callbacks = self.callbacks


def serve(run):
    card = Card(run)
    card.env.run()
    for server in card.servers:
        server.latencies.sort()
    return card.servers


def figures_of(low, likely, high):
    p99 = likely.percentile(99)
    mean = sum(likely.latencies) / likely.count
    ends = [min(p99, low.percentile(99)), max(p99, high.percentile(99))]
    return [mean, likely.percentile(50), p99, likely.latencies[-1], *ends]


def main():
    runs = json.load(sys.stdin)
    start = time.process_time()
    tenants = [figures_of(*bounds) for bounds in zip(*map(serve, runs))]
    print(json.dumps({"ms": 1000 * (time.process_time() - start), "tenants": tenants}))


if __name__ == "__main__":
    main()
