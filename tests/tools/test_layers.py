"""The layer check passes what the order allows and fails each way of breaking it."""

from sandbox import Sandbox


class LayersTest(Sandbox):
    def check(self, status: int, file: str, include: str) -> str:
        self.write(file, f"// A file.\n#include {include}\n")
        return self.expect(status, "layers.py", file)

    def test_allows_earlier_layers_and_libraries(self) -> None:
        for include in ['"rt/base/error.hpp"', '"rt/task/scope.hpp"', "<corbel/abi/task.h>", "<boost/fiber/all.hpp>"]:
            self.check(0, "rt/task/worker.cpp", include)

    def test_names_the_line_that_uses_a_later_layer(self) -> None:
        for include in ['"rt/comm/rma.hpp"', "<rt/comm/rma.hpp>"]:
            self.assertIn("rt/mem/heap.cpp:2: cannot include rt/comm/rma.hpp: rt/comm comes after rt/mem",
                          self.check(1, "rt/mem/heap.cpp", include))

    def test_sees_through_a_relative_path(self) -> None:
        self.write("rt/comm/rma.hpp", "")
        self.assertIn("rt/comm comes after rt/mem", self.check(1, "rt/mem/heap.cpp", '"../comm/rma.hpp"'))

    def test_keeps_internals_and_libraries_out_of_public_headers(self) -> None:
        self.check(0, "include/corbel/task.hpp", "<type_traits>")
        for include in ['"rt/base/error.hpp"', "<boost/fiber/all.hpp>", "<hwloc.h>"]:
            self.assertIn("cannot include", self.check(1, "include/corbel/task.hpp", include))

    def test_keeps_cpp_out_of_the_c_abi(self) -> None:
        self.assertIn("C ABI", self.check(1, "include/corbel/abi/task.h", "<corbel/task.hpp>"))

    def test_keeps_examples_on_the_public_interface(self) -> None:
        self.assertIn("only the public headers", self.check(1, "examples/heat.cpp", '"rt/base/error.hpp"'))

    def test_refuses_a_folder_with_no_place_in_the_order(self) -> None:
        self.assertIn("in no layer", self.check(1, "rt/new/thing.cpp", "<vector>"))
