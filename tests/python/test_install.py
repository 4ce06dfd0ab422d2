"""A real pip install, and the example run from it."""

import shutil
import sys
import tarfile

from support import ROOT, TICKLINE, Case, run

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-build-isolation", "--no-cache-dir")
SDIST = "import sys, tickline_build; print(tickline_build.build_sdist(sys.argv[1]))"


class Install(Case):
    def unpacked_sources(self):
        """A copy, so that whatever pip leaves there can be seen. It tests the sdist as well."""
        name = run(sys.executable, "-c", SDIST, self.folder,
                   PYTHONPATH=str(ROOT / "bindings/python/backend")).stdout.strip()
        with tarfile.open(self.folder / name) as archive:
            archive.extractall(self.folder)
        return self.folder / name.removesuffix(".tar.gz")

    def test_from_the_root(self):
        sources, site = self.unpacked_sources(), self.folder / "site"
        before = set(sources.rglob("*"))
        run(*PIP, "install", *OFFLINE, "--target", site, ".", cwd=sources, PYTHONPATH=None)
        self.assertEqual(set(sources.rglob("*")), before)
        shutil.rmtree(sources)

        self.assertTrue((site / "tickline/py.typed").exists())
        self.assertTrue((site / "tickline/_native.pyi").exists())
        versions = self.python(
            "-c", "import importlib.metadata as m, pathlib, tickline as t\n"
            "assert 'libtickline' not in pathlib.Path('/proc/self/maps').read_text()\n"
            "print(m.version('tickline'), t.__version__)", PYTHONPATH=str(site)).stdout.split()
        self.assertEqual(versions, run(TICKLINE, "--version").stdout.split()[-1:] * 2)

        trace = self.record(ROOT / "examples/python/crawler.py", PYTHONPATH=str(site),
                            options=("--channels", "+words"))
        self.assertEqual(trace.paths(), {"hand over": 40, "index": 40, "index;words_by_line": 440})
        self.assertEqual([trace.counts(report) for report in ("async", "flows", "frames")],
                         [{"fetch": 40}, {"page": 40}, {"": 5}])

    def test_from_its_own_folder_without_cmake(self):
        done = run(*PIP, "install", *OFFLINE, "--target", self.folder, ROOT / "bindings/python",
                   status=1, PATH=str(self.folder), PYTHONPATH=None)
        self.assertIn("building needs CMake", done.stdout + done.stderr)
