"""Spack's recipe. docs/install.md says how to use it."""

import os

from spack_repo.builtin.build_systems.makefile import MakefilePackage

from spack.package import EnvironmentModifications, Executable, depends_on, license, version


class Switchpoint(MakefilePackage):
    """Tunes an MPI library's collective algorithms and protocols for a cluster."""

    url = f"file://{os.getcwd()}/switchpoint-@VERSION@-source.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("@VERSION@", sha256="@SHA256@")

    depends_on("c", type="build")
    depends_on("go@1.26:", type="build")
    # No MPI is linked: each sweep builds its benchmark with the mpicc that is loaded.

    sanity_check_is_file = ["bin/switchpoint"]

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        # SQLite is built in, and the source's tarball has all modules.
        env.set("CGO_ENABLED", "1")
        env.set("GOTOOLCHAIN", "local")
        env.set("GOCACHE", os.path.join(self.stage.path, "go-cache"))

    def test_version(self) -> None:
        """Run the installed program."""
        assert str(self.version) in Executable(self.prefix.bin.switchpoint)("version", output=str)
