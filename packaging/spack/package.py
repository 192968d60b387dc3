"""Corbel's recipe for Spack 1.0 or newer.

`./dev package` fills in the values between at signs, and writes a Spack repository beside the source archive.
"""

from pathlib import Path
from typing import List  # Spack also runs on Python 3.6.

# Only Spack itself can import these.
from spack.package import conflicts, depends_on, variant, version  # type: ignore[import]
from spack_repo.builtin.build_systems.cmake import CMakePackage  # type: ignore[import]


class Corbel(CMakePackage):  # type: ignore[misc]
    """A runtime for parallel programs that knows which source line holds each byte and sent each message."""

    # This file is spack_repo/corbel/packages/corbel/package.py in the archive's folder.
    url = f"file://{Path(__file__).resolve().parents[4]}/corbel-@VERSION@.tar.gz"

    version("@VERSION@", sha256="@SHA256@")

    variant("command", default=True, description="Build the corbel command, and not only the libraries")
    variant("agent", default=True, when="+command", description="Build the agent and its clients, with gRPC")

    for other in ("darwin", "freebsd", "windows"):
        conflicts(f"platform={other}", msg="Corbel runs on Linux alone")
    conflicts("%gcc@:11", msg="Corbel needs GCC 12 or newer")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("boost@1.81: +context context-impl=fcontext")
    depends_on("fmt@9: +pic")
    depends_on("spdlog@1.10: +shared")
    depends_on("hwloc@2.4:")
    depends_on("nlohmann-json@3.11:")
    depends_on("opencl-c-headers", type="build")
    # The static build has libjemalloc_pic.a, whose symbols Corbel renames by their plain names.
    depends_on("jemalloc@5.3: libs=static jemalloc_prefix=none", type="build")

    # libcorbel loads these with dlopen, and finds them by the run path that Spack records for a link dependency.
    depends_on("libfabric@1.11:")
    depends_on("pmix@4:")
    depends_on("elfutils")

    depends_on("cli11@2.1:", when="+command")
    depends_on("zlib-api", when="+command")

    # A static gRPC would leave out the reflection service, which nothing calls.
    depends_on("grpc@1.51: +shared +codegen cxxstd=17", when="+agent", type=("build", "link"))
    depends_on("protobuf", when="+agent", type=("build", "link"))
    depends_on("openssl@3:", when="+agent")
    depends_on("prometheus-cpp", when="+agent")
    depends_on("ncurses", when="+agent")

    def cmake_args(self) -> List[str]:
        return [
            self.define("BUILD_TESTING", False),
            self.define("CORBEL_BUILD_COMMAND", self.spec.satisfies("+command")),
            self.define("CORBEL_BUILD_AGENT", self.spec.satisfies("+agent")),
            self.define("CORBEL_JEMALLOC_ARCHIVE", self.spec["jemalloc"].prefix.lib.join("libjemalloc_pic.a")),
        ]
