"""Builds and drives the peers. Each is a process that answers a line on stdin with one number.

prepare MUTATORS STORES  Resets the heap and builds the streams.
play                     Makes the stores. Answers their wall time in ns.
collections              Answers how many there were during `play`. Only a JVM is asked.
fingerprint              Answers a count that depends on the whole stream.
finish                   Checks the heap, and collects its young part. Answers the pause in ns.
collect                  Collects the young part, as a control. Answers the pause in ns.
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import card_work
import goals

HERE = Path(__file__).resolve().parent
ALLOCATING = ["churn", "churn-large", "lru", "lru-large", "trees"]
TWINNED = ["hot", "mixed", "scatter", "filtered", "bulk", *ALLOCATING]

# Our flags for a twin that is not a workload at its defaults. 96 MiB hold 2^20 entries.
SELECTIONS = {"lru-large": ["--workload", "lru", "--sources", 96, "--region", "1MiB"]}

WARM_UP_ROUNDS, WARM_UP_SECONDS = 2, 0.5

# Lengths at which streams are compared: too short to start a collection.
FINGERPRINT_STORES = [5003, 50_021]

# Workloads that do not allocate have no heap size of their own, and never fill these.
ROOMY = {"heap": 256 << 20, "young": 64 << 20}

INSTALL_JDK = """Install one with either of these, and name it with --jdk:
  apt-get install openjdk-17-jdk-headless
  micromamba create -p ~/.cache/cardmark/jdk25 -c conda-forge openjdk=25"""


class Failure(Exception):
    """A peer failed one of its checks, or could not be built."""


class Missing(Exception):
    """Something has to be installed or corrected first."""


def output(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        kind = Missing if done.returncode == 2 else Failure
        raise kind(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done.stdout


def cargo_build(directory):
    """Builds a package, and returns the directory of its binary."""
    if not shutil.which("cargo"):
        raise Missing("cargo is missing. Install Rust from https://rustup.rs")
    target = directory / "target"
    command = ["cargo", "build", "--release", "--locked", "--target-dir", target]
    if subprocess.run(command, cwd=directory).returncode:
        raise Failure(f"cannot build {directory}")
    return target / "release"


class Peer:
    """One process, kept alive between rounds so that it stays warm."""

    def __init__(self, command, row):
        self.row = row
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        # The process's CPU clock, which is the one that cardmark reads.
        self.clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(self.clock)):
            raise Failure(f"cannot read the CPU clock of {row['barrier']}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def ask(self, *words):
        try:
            print(*words, file=self.process.stdin)
            return int(self.process.stdout.readline())
        except (BrokenPipeError, ValueError):
            raise Failure(f"{self.row['barrier']} failed on {self.row['workload']}") from None

    def fingerprint(self, stores):
        self.ask("prepare", 1, stores)
        self.ask("play")
        return self.ask("fingerprint")

    def warm_up(self):
        deadline, rounds = time.monotonic() + WARM_UP_SECONDS, 0
        while rounds < WARM_UP_ROUNDS or time.monotonic() < deadline:
            self.round()
            rounds += 1

    def counts(self):
        return {}

    def begin_round(self) -> None:
        pass

    def collect(self, command: str) -> tuple[float, float]:
        """A collection's wall ms, and its CPU ms at most: all cores for that long."""
        wall = self.ask(command) / 1e6
        return wall, wall * len(os.sched_getaffinity(0))

    def card_pauses(self, wall: float, cpu: float) -> list[tuple[float, float]]:
        """The card work in a pause of these ms: what it takes beyond one with no card pending.

        Where the round allocated, that would be mostly copying, so there is no figure.
        """
        if self.row["workload"] in ALLOCATING:
            return []
        self.ask("prepare", self.row["mutators"], 0)
        self.ask("play")
        control_wall, control_cpu = self.collect("collect")
        return [(max(wall - control_wall, 0), max(cpu - control_cpu, 0))]

    def round(self):
        stores = self.row["stores"]
        self.ask("prepare", self.row["mutators"], stores)
        self.begin_round()
        cpu_at_start = time.clock_gettime_ns(self.clock.value)
        wall = self.ask("play")
        cpu = time.clock_gettime_ns(self.clock.value) - cpu_at_start
        counts = self.counts()
        pause, pause_cpu = self.collect("finish")
        sample = {
            "stores_per_sec": stores * 1e9 / wall,
            "wall_ns_per_store": wall / stores,
            "cpu_ns_per_store": cpu / stores,
            card_work.WITHOUT_PAUSE: wall / stores,
            "next_pause_ms": pause,
            **counts,
        }
        if pauses := self.card_pauses(pause, pause_cpu):
            sample |= card_work.of_peer(sample, stores, pauses)
        return [{**self.row, "samples": [sample]}]


class Jvm(Peer):
    """Logs its pauses."""

    LOGGED = "gc"

    def __init__(self, command: list[str], row: dict[str, object]) -> None:
        self.log = tempfile.NamedTemporaryFile("r", prefix="pauses-")
        logging = f"-Xlog:{self.LOGGED}:file={self.log.name}:none:filecount=0"
        super().__init__([*command[:-1], logging, command[-1]], row)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.log.close()

    def begin_round(self) -> None:
        self.log.read()

    def counts(self):
        collections = self.ask("collections")
        self.span_log = self.log.read()
        if self.row["workload"] in ALLOCATING:
            return {"collections": collections, **card_work.whole_pauses(self.span_log)}
        if collections:
            raise Failure(f"{self.row['barrier']} collected during {self.row['workload']}")
        return {}


class G1(Jvm):
    """Logs the phases of its pauses too, and so needs no control."""

    LOGGED = "gc,gc+phases=debug"

    def card_pauses(self, wall: float, cpu: float) -> list[tuple[float, float]]:
        if not (last := card_work.in_g1_log(self.log.read())):
            raise Failure(f"{self.row['barrier']} logged no phases for {self.row['workload']}")
        return card_work.in_g1_log(self.span_log) + last


def shared_settings(ours):
    names = ["workload", "mutators", "work", "heap", "young", "seed", "stores"]
    return {name: ours.get(name) for name in names}


class Jdk:
    def __init__(self, home):
        self.java, javac = Path(home, "bin/java"), Path(home, "bin/javac")
        if not javac.exists():
            raise Missing(f"{home} is not a JDK: it has no bin/javac. {INSTALL_JDK}")
        self.version = output(self.java, "--version").splitlines()[0]
        self.release = int(re.search(r"\d+", self.version)[0])
        self.name = f"jdk{self.release}"
        self.classes = HERE / "target" / self.name
        sources = sorted(HERE.glob("java/*.java"))
        built = self.classes / "Twin.class"
        if not built.exists() or built.stat().st_mtime < max(map(os.path.getmtime, sources)):
            output(javac, "--release", "17", "-d", self.classes, *sources)

    def start(self, ours, pause_goals=(goals.DEFAULT,), is_wanted=lambda row: True):
        """Yields a JVM for each collector that can run one of our rows, and G1 for each goal."""
        workload = ours["workload"]
        # An entry of `lru` has our size only with compact headers, which came with JDK 25.
        if workload not in TWINNED or (workload.startswith("lru") and self.release < 25):
            return
        heap, young = (ours.get(size) or ROOMY[size] for size in ["heap", "young"])
        g1 = [f"-XX:G1HeapRegionSize={ours['region']}"]
        g1 += [f"-XX:G1ConcRefinementThreads={ours['refiners']}"]
        collectors = {
            "g1": ["-XX:+UseG1GC", f"-Xmn{young}", *g1],
            "parallel": ["-XX:+UseParallelGC", f"-Xmn{young}"],
            "epsilon": ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"],
        }
        if workload in ALLOCATING:
            del collectors["epsilon"]
            # C2 finds a loop with G1's barrier too large to unroll. Unrolling it helps only here.
            collectors["g1"] += ["-XX:LoopUnrollLimit=500", "-XX:LoopMaxUnroll=4"]
        if workload in ["churn-large", "lru", "lru-large"]:
            # Left to adapt, Parallel shrinks eden for its survivors' sake, and collects thrice as often.
            collectors["parallel"] += ["-XX:-UseAdaptiveSizePolicy", "-XX:SurvivorRatio=6"]
        common = [f"-Xms{heap}", f"-Xmx{heap}"]
        common += ["-XX:+UseTransparentHugePages", "-XX:+AlwaysPreTouch"]
        common += ["-XX:+UseCompactObjectHeaders"] if workload.startswith("lru") else []
        for collector, own in collectors.items():
            for goal in pause_goals if collector == "g1" else [None]:
                goal_flags = goals.g1_flags(goal) if goal else []
                flags = own + goal_flags + common
                row = {"barrier": f"{self.name}-{collector}", **shared_settings(ours)}
                row |= {"version": self.version, "flags": " ".join(flags), "pause_goal_ms": goal}
                if goal_flags:
                    row["goal_flag"] = " ".join(goal_flags)
                if collector == "g1":
                    row |= {"refiners": ours["refiners"], "region": ours["region"]}
                if collector == "epsilon":
                    row["floor"] = True
                if is_wanted(row):
                    yield (G1 if collector == "g1" else Jvm)(self.command(flags, ours), row)

    def command(self, flags, ours):
        hooks = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+WhiteBoxAPI"]
        hooks += [f"-Xbootclasspath/a:{self.classes}"]
        # The JVM remarks on each hook that our WhiteBox leaves out, and stdout is for answers.
        hooks += ["-XX:-DisplayVMOutput", "-Xlog:disable", "-Xlog:all=warning:stderr"]
        properties = [f"-D{name}={ours[name]}" for name in ["workload", "mutators", "seed"]]
        return [self.java, *flags, *hooks, *properties, "Twin"]


class Mmtk:
    name = "mmtk"

    def __init__(self):
        self.binary = cargo_build(HERE / "mmtk") / "cardmark-mmtk-peer"
        manifest = (HERE / "mmtk/Cargo.toml").read_text()
        self.version = "mmtk " + re.search(r'mmtk = \{ version = "=(.+?)"', manifest)[1]

    def start(self, ours, *_):
        if ours["workload"] in ["hot", "scatter"]:
            arguments = [str(ours[name]) for name in ["workload", "mutators", "seed"]]
            for style in ["api", "inline"]:
                row = {"barrier": f"mmtk-{style}", **shared_settings(ours), "version": self.version}
                yield Peer([self.binary, style, *arguments], row)


def fetch_jdk26() -> Path:
    """Unpacks JDK 26 into ~/.cache/cardmark. A fetch that fails leaves nothing there."""
    home = Path.home() / ".cache/cardmark/jdk26"
    if home.exists():
        raise Missing(f"{home} is not JDK 26; remove it, or name the JDKs with --jdk")
    print(f"fetching JDK 26 into {home}", file=sys.stderr)
    try:
        output(HERE.parents[1] / "scripts/debian-jdk", 26, home)
    except BaseException as error:
        shutil.rmtree(home, ignore_errors=True)
        if isinstance(error, Failure):
            raise Missing(f"{error}Install JDK 26, and name it with --jdk") from None
        raise
    return home


def installed_jdks():
    """The JDK on the PATH, and those in ~/.cache/cardmark."""
    homes = sorted(Path.home().glob(".cache/cardmark/jdk*"))
    if javac := shutil.which("javac"):
        homes.insert(0, Path(javac).resolve().parents[1])
    return homes
