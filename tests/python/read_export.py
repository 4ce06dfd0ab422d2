"""Reads an exported file by its format's rules, and prints it as lines for tests to compare.

usage: read_export.py perfetto|chrome|pprof|speedscope FILE

It fails on anything that the format's own tools would refuse, drop or misplace. For Perfetto those
rules are its trace processor's: events are sorted by time and then by their place in the file, and
an end closes the slice that began last on its track.
"""
import collections
import decimal
import gzip
import json
import struct
import sys


class Message:
    """A protobuf message, with no schema: for each field number, its numbers or bytes."""

    def __init__(self, data):
        self.fields = collections.defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = varint(data, at)
            assert tag & 7 in (0, 1, 2)
            value, at = (8, at) if tag & 7 == 1 else varint(data, at)
            if tag & 7:
                value, at = data[at:at + value], at + value
            self.fields[tag >> 3].append(value)
        assert at == len(data)

    def has(self, field):
        return bool(self.fields[field])

    def get(self, field, default=0):
        assert len(self.fields[field]) <= 1
        return self.fields[field][0] if self.has(field) else default

    def text(self, field):
        return self.get(field, b"").decode()

    def one(self, field):
        return Message(self.get(field, b""))

    def all(self, field):
        return [Message(data) for data in self.fields[field]]

    def packed(self, field):
        data, at, values = self.get(field, b""), 0, []
        while at < len(data):
            value, at = varint(data, at)
            values.append(value)
        return values


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def signed(number):
    return number - (number >> 63 << 64)


def real(data):
    return struct.unpack("<d", data)[0]


def annotation(message):
    if message.has(12):
        return "[" + ",".join(map(annotation, message.all(12))) + "]"
    forms = {2: bool, 3: int, 4: signed, 5: real, 6: bytes.decode, 7: hex}
    (field,) = [field for field in forms if message.has(field)]
    return str(forms[field](message.get(field)))


class Perfetto:
    def __init__(self, data):
        self.tracks, self.interned, self.events = {}, {}, []
        packets = Message(data).all(1)
        assert packets[0].get(13) == 1
        for packet in packets:
            assert packet.get(10) == 1
            for table, entries in packet.one(12).fields.items():
                for entry in map(Message, entries):
                    assert entry.get(1) and (table, entry.get(1)) not in self.interned
                    self.interned[table, entry.get(1)] = entry
            if packet.has(60):
                track = packet.one(60)
                assert not track.has(5) or track.get(5) in self.tracks
                assert self.tracks.setdefault(track.get(1), packet.get(60)) == packet.get(60)
            if packet.has(11):
                event = packet.one(11)
                assert packet.has(8) and event.get(11) in self.tracks
                assert Message(self.tracks[event.get(11)]).has(8) == (event.get(9) == 4)
                self.events.append((packet.get(8), event, self.describe(event)))
        self.events.sort(key=lambda event: event[0])

    def describe(self, event):
        """What it refers to must be defined by now. Returns its name, and the rest."""
        words = ["#" + self.interned[1, id].text(2) for id in event.fields[3]]
        words += [f"{one.text(10)}={annotation(one)}" for one in event.all(4)]
        if event.has(34):
            source = self.interned[4, event.get(34)]
            words.append(f"at {source.text(2)}:{source.get(4)}")
        if event.has(56):
            frames = [self.interned[6, id] for id in self.interned[7, event.get(56)].fields[2]]
            words.append("in " + ">".join(
                f"{self.interned[5, frame.get(2)].text(2)}:{frame.get(6)}" for frame in frames))
        if event.has(50):
            words.append("jpeg=" + event.one(50).get(1)[:2].hex())
        name = self.interned[2, event.get(10)].text(2) if event.has(10) else None
        return name, "".join(" " + word for word in words)

    def name(self, uuid):
        track = Message(self.tracks[uuid])
        if track.has(3):
            return f"{track.one(3).text(6)}({track.one(3).get(1)})"
        if track.has(4):
            return f"{track.one(4).text(5)}({track.one(4).get(1)}.{track.one(4).get(2)})"
        unit = " in bytes" if track.one(8).get(3) == 3 else ""
        return f"{self.name(track.get(5))}/{track.text(2)}{unit}"

    def lines(self):
        stacks, flows, lines = collections.defaultdict(list), {}, []
        for time, event, (name, rest) in self.events:
            kind, track, stack = event.get(9), self.name(event.get(11)), stacks[event.get(11)]
            if kind == 1:
                assert len(stack) < 512
                stack.append((name, time, rest, len(lines)))
                lines.append(None)
            elif kind == 2:
                path = ">".join(entry[0] for entry in stack)
                _, start, rest, place = stack.pop()
                lines[place] = f"{track} {path} {start}+{time - start}{rest}"
            elif kind == 3:
                lines.append(f"{track} {name} {time}{rest}")
                for id in event.fields[47] + event.fields[48]:
                    lines[-1] += f" <-{flows.pop(id)}" if id in flows or event.has(48) else ""
                    if event.has(47):
                        flows[id] = time
            else:
                value = real(event.get(44)) if event.has(44) else signed(event.get(30, None))
                lines.append(f"{track} {time} ={value}")
        assert not any(stacks.values())
        return lines


def chrome(data):
    """Each slice as "name start+duration", and each instant as "name start"."""
    def ns(event, key):
        return round(event[key] * 1000)
    begins = {}
    for event in json.loads(data, parse_float=decimal.Decimal)["traceEvents"]:
        if event["ph"] == "b":
            begins[event["id2"]["local"]] = ns(event, "ts")
        elif event["ph"] == "e":
            start = begins.pop(event["id2"]["local"])
            yield f"{event['name']} {start}+{ns(event, 'ts') - start}"
        elif event["ph"] == "X":
            yield f"{event['name']} {ns(event, 'ts')}+{ns(event, 'dur')}"
        elif event["ph"] in "iO":
            yield f"{event['name']} {ns(event, 'ts')}"


def pprof(data):
    profile = Message(gzip.decompress(data))
    strings = [text.decode() for text in profile.fields[6]]
    assert strings[0] == ""
    mappings, locations, functions = (
        {entry.get(1): entry for entry in profile.all(field)} for field in (3, 4, 5))
    for table, field in (mappings, 3), (locations, 4), (functions, 5):
        assert 0 not in table and len(table) == len(profile.fields[field])
    types = [f"{strings[one.get(1)]}/{strings[one.get(2)]}" for one in profile.all(1)]
    yield f"{' '.join(types)} duration={profile.get(10)} period={profile.get(12)}"
    yield from (f"module {strings[mapping.get(5)]}" for mapping in mappings.values())

    def place(location):
        assert not location.has(2) or location.get(3) < mappings[location.get(2)].get(3)
        return "+".join(f"{strings[functions[line.get(1)].get(2)]}:{line.get(2)}"
                        for line in location.all(4)[::-1])
    sums = collections.defaultdict(lambda: [0] * len(types))
    for sample in profile.all(2):
        labels = ",".join(strings[label.get(2)] or f"{strings[label.get(1)]}={label.get(3)}"
                          for label in sample.all(3))
        key = labels + " " + ">".join(place(locations[id]) for id in sample.packed(1)[::-1])
        assert len(sample.packed(2)) == len(types)
        sums[key] = [a + b for a, b in zip(sums[key], sample.packed(2))]
    yield from sorted(f"{key} {count} {weight}" for key, (count, weight) in sums.items())


def speedscope(data):
    file = json.loads(data)
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    names = [frame["name"] for frame in file["shared"]["frames"]]
    for profile in file["profiles"]:
        now, end = profile["startValue"], profile["endValue"]
        yield f"{profile['name']}: {profile['type']} {now} to {end} {profile['unit']}"
        if profile["type"] == "sampled":
            assert len(profile["samples"]) == len(profile["weights"])
            assert sum(profile["weights"]) == end - now
            for stack, weight in zip(profile["samples"], profile["weights"]):
                yield f"{'>'.join(names[frame] for frame in stack)} {weight}"
            continue
        stack = []
        for event in profile["events"]:
            assert now <= event["at"] <= end
            now = event["at"]
            if event["type"] == "O":
                stack.append((event["frame"], now))
                continue
            path = ">".join(names[frame] for frame, _ in stack)
            frame, start = stack.pop()
            assert event["type"] == "C" and event["frame"] == frame
            yield f"{path} {start}+{now - start}"
        assert not stack


if __name__ == "__main__":
    readers = {"perfetto": lambda data: Perfetto(data).lines(), "chrome": chrome, "pprof": pprof,
               "speedscope": speedscope}
    with open(sys.argv[2], "rb") as source:
        found = readers[sys.argv[1]](source.read())
    sys.stdout.buffer.write("".join(line + "\n" for line in found).encode())
