"""Plants a fault for each of the peers' checks. Run it here, with `python3 -m unittest`."""

import os
import subprocess
import unittest
from unittest import mock

import peer

HOT = {"workload": "hot", "mutators": 1, "refiners": 1, "region": 1 << 20, "seed": 1, "stores": 99}


class Checks(unittest.TestCase):
    jdk = peer.Jdk(peer.installed_jdks()[-1])
    mmtk = peer.Mmtk()

    def complaint(self, system, commands, jvm_flags=""):
        with next(system.start(HOT)) as twin:
            command = twin.process.args
        with mock.patch.dict(os.environ, JAVA_TOOL_OPTIONS=jvm_flags):
            done = subprocess.run(command, input=commands, capture_output=True, text=True)
        self.assertNotEqual(done.returncode, 0)
        return done.stderr

    def test_a_young_table(self):
        complaint = self.complaint(self.jdk, "prepare 1 99\nfinish\n", "-XX:+DisableExplicitGC")
        self.assertIn("the table is not old", complaint)

    def test_old_values(self):
        commands = "prepare 1 99\nplay\nfinish\nfinish\n"
        complaint = self.complaint(self.jdk, commands, "-XX:MaxTenuringThreshold=0")
        self.assertIn("a value is not young", complaint)

    def test_larger_objects(self):
        flag = "-XX:ObjectAlignmentInBytes=32"
        self.assertIn("takes 32 bytes", self.complaint(self.jdk, "prepare 1 99\nfinish\n", flag))

    def test_a_barrier_that_never_fires(self):
        self.assertIn("never logged", self.complaint(self.mmtk, "prepare 1 0\nplay\nfinish\n"))

    def test_another_stream(self):
        def fingerprints(system, seed):
            with next(system.start(HOT | {"seed": seed})) as twin:
                return [twin.fingerprint(stores) for stores in peer.FINGERPRINT_STORES]

        self.assertEqual(fingerprints(self.jdk, 1), fingerprints(self.mmtk, 1))
        self.assertNotEqual(fingerprints(self.jdk, 1), fingerprints(self.mmtk, 2))
