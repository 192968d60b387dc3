"""The conformance runner's directives, verdicts and exceptions, with scripts for compilers, launchers and tests."""

import os
import tarfile

from sandbox import Sandbox

# A test's lines that start with "!sh " become its program. It is told its compiler's arguments in $built_with.
COMPILER = """#!/bin/sh
for each; do case $each in *.f90) sources="$sources $each";; esac; done
! grep -q unbuildable $sources || { echo "Error: no such syntax"; exit 1; }
{ echo "built_with='$*'"; sed -n 's/^!sh //p' $sources; } >test
"""
CORBEL = """#!/bin/sh
[ "$1" != fc ] || exec gfortran "$@"
runtime=corbel images=$3 transport=$5 exec sh ./test
"""
MPIRUN = """#!/bin/sh
runtime=peer images=$2 transport=mpi exec sh ./test
"""
RUN = "! { dg-do run }\n"
FAILS_AT_FOUR = RUN + "!sh [ $images != 4 ]\n"


class ConformanceTest(Sandbox):
    def conformance(self, status: int, tests: dict[str, str], *arguments: str, exceptions: str = "") -> str:
        for name, script in {"gfortran": COMPILER, "corbel": CORBEL, "mpirun": MPIRUN}.items():
            self.write(f"build/bin/{name}", script, mode=0o755)
        for name, text in tests.items():
            self.write(f"gcc-1/gcc/testsuite/gfortran.dg/coarray/{name}", text)
        with tarfile.open(self.root / "gcc.tar", "w") as archive:
            archive.add(self.root / "gcc-1", "gcc-1")
        self.write("page.md", f"# Title\n\n## Exceptions\n\n| A | B | C | D |\n|---|---|---|---|\n{exceptions}\n"
                              "## Next\n\n| not | an exception |\n")
        return self.expect(status, "conformance.py", "--exceptions", "page.md", "--build", "build",
                           "--archive", "gcc.tar", *arguments)

    def test_runs_only_run_tests_in_every_shape(self) -> None:
        log = f"!sh echo $runtime $images $transport >>{self.root}/log\n"
        printed = self.conformance(0, {"a.f90": "!{ dg-do run }\n" + log, "b.f90": "! { dg-do compile }\n" + log})
        self.assertRegex(printed, r"passed, of 1( +1){9}\n")
        self.assertEqual((self.root / "log").read_text().splitlines(),
                         [f"corbel {images} {transport}" for images in (1, 2, 4) for transport in ("auto", "ofi")]
                         + [f"peer {images} mpi" for images in (1, 2, 4)])

    def test_a_name_selects_tests_and_the_peer_can_be_left_out(self) -> None:
        tests = {"good.f90": RUN, "bad.f90": FAILS_AT_FOUR}
        printed = self.conformance(0, tests, "goo", "--no-peer")
        self.assertRegex(printed, r"passed, of 1( +1){6}\n")
        self.assertNotIn("OpenCoarrays", printed)
        self.assertEqual(self.conformance(0, tests, "--list"), "bad.f90\ngood.f90\n")
        self.assertIn("no test's name contains", self.conformance(2, tests, "ugly"))

    def test_a_failure_on_one_transport_is_shown_and_one_of_the_peer_is_not_judged(self) -> None:
        printed = self.conformance(1, {"a.f90": RUN + "!sh echo last words; [ $images$transport != 2ofi ]\n"})
        self.assertRegex(printed, r"a.f90( +pass){3} +FAIL( +pass){5}\n")
        self.assertIn("a.f90, 2 ofi: it ended with status 1\n  last words\n", printed)
        self.assertIn("Passed with OpenCoarrays where Corbel did not: a.f90", printed)
        self.assertRegex(self.conformance(0, {"a.f90": RUN + "!sh [ $runtime != peer ]\n"}), r"( +fail){3}\n")

    def test_a_stop_code_fails_whatever_the_status(self) -> None:
        self.assertIn("stopped with a code", self.conformance(1, {"a.f90": RUN + "!sh echo STOP 3\n"}))
        self.conformance(0, {"a.f90": RUN + "!sh echo STOP OK\n"})

    def test_an_exception_covers_its_images_and_its_result_alone(self) -> None:
        tests = {"a.f90": FAILS_AT_FOUR}
        self.conformance(0, tests, exceptions="| `a.f90` | 4 | fails | a cause |\n")
        self.conformance(0, tests, exceptions="| `a.f90` | 2, 4 | races | a cause |\n")
        self.conformance(1, tests, exceptions="| `a.f90` | 2 | races | a cause |\n")
        self.conformance(1, tests, exceptions="| `a.f90` | 4 | hangs | a cause |\n")
        self.assertIn("2 shm: it passed; its exception says it fails",
                      self.conformance(1, tests, exceptions="| `a.f90` | 2, 4 | fails | a cause |\n"))

    def test_no_exception_covers_a_test_that_cannot_be_built(self) -> None:
        printed = self.conformance(1, {"a.f90": RUN + "unbuildable\n"}, exceptions="| `a.f90` | 4 | fails | cause |\n")
        self.assertRegex(printed, r"(?s)( +UNBUILT){6}.*no such syntax")

    def test_refuses_an_exception_that_is_stale_has_no_cause_or_is_for_one_image(self) -> None:
        for row in ["`gone.f90` | 4 | fails | a cause", "`a.f90` | 4 | fails | ", "`a.f90` | 1 | fails | a cause"]:
            self.assertIn("page.md has a", self.conformance(1, {"a.f90": RUN}, exceptions=f"| {row} |\n"))

    def test_ends_a_run_that_hangs(self) -> None:
        hangs = f"!sh [ $images$transport != 4ofi ] || {{ echo $$ >{self.root}/pid; exec sleep 1000; }}\n"
        self.assertIn("4 ofi: it did not end in time", self.conformance(1, {"a.f90": RUN + hangs}, "--limit", "3"))
        self.assertRaises(ProcessLookupError, os.kill, int((self.root / "pid").read_text()), 0)
        self.conformance(0, {"a.f90": RUN + hangs.replace("$images$transport != 4ofi", "$images != 4")},
                         "--limit", "20", "--no-peer", exceptions="| `a.f90` | 4 | hangs | a cause |\n")

    def test_passes_options_and_further_sources_on(self) -> None:
        text = ('! { dg-options "-fone -ftwo" }\n! { dg-additional-options "-fthree" }\n'
                '! { dg-additional-sources "b.f90" }\n! { dg-final { scan-tree-dump "x" "original" } }\n!sh false\n')
        self.conformance(0, {"a.f90": RUN + text, "b.f90": '!sh echo "$built_with" | grep -e "-fone -ftwo -fthree"\n'})

    def test_one_that_should_fail_must_do_so_with_its_output(self) -> None:
        head = RUN + '! { dg-shouldfail "why" }\n! { dg-output "image \\\\(-1\\\\).*" }\n! { dg-output "bad" }\n'
        self.conformance(0, {"a.f90": head + "!sh echo 'image (-1)'; echo bad >&2; exit 2\n"})
        self.assertIn("but should fail", self.conformance(1, {"a.f90": head + "!sh echo 'image (-1) bad'\n"}))
        self.assertIn("its output lacks", self.conformance(1, {"a.f90": head + "!sh echo 'image (-1)'; exit 2\n"}))

    def test_refuses_a_directive_that_it_does_not_know(self) -> None:
        for directive in ['dg-set-target-env-var A "b"', 'dg-options "-m32" { target ia32 }', "dg-do run { xfail }"]:
            self.assertIn("this runner lacks", self.conformance(1, {"a.f90": RUN + f"! {{ {directive} }}\n"}))

    def test_says_what_to_do_without_the_archive(self) -> None:
        self.assertIn("Install gcc-12-source", self.conformance(1, {"a.f90": RUN}, "--archive", "absent.tar"))
