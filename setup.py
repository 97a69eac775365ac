"""Maps the top-level folders into the `atticd` package, and compiles the hot modules where it can."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

FOLDERS = {"atticd": "atticd", "atticd.protocol": "protocol", "atticd.engine": "engine"}
STAGE = Path("build", "cython")
COMPILER_SETTINGS = (
    "CC",
    "CFLAGS",
    "CPPFLAGS",
    "LDSHARED",
    "LDFLAGS",
    "ARCHFLAGS",
    "MACOSX_DEPLOYMENT_TARGET",
)


def hot_modules():
    """A module is hot if a .pxd file beside it gives its C types."""
    for package, folder in FOLDERS.items():
        for types in sorted(Path(folder).rglob("*.pxd")):
            name = ".".join((package, *types.relative_to(folder).with_suffix("").parts))
            if (source := types.with_suffix(".py")).exists():
                yield Extension(name, [str(source)], depends=[str(types)])


def fingerprint(source):
    """A hash of all that a hot module's binary is made from. File times would miss a file that was moved back."""
    import Cython
    from Cython.Build.Dependencies import DependencyTree
    from Cython.Compiler.Main import Context

    files = DependencyTree(Context([str(STAGE)], {}), quiet=True).all_dependencies(str(source))
    contents = sorted(Path(file).read_bytes() for file in (__file__, *files))
    tools = [sys.version, Cython.__version__, *map(os.environ.get, COMPILER_SETTINGS)]
    return hashlib.sha256(repr((source, contents, tools)).encode()).hexdigest()


class BuildAfresh(build):
    """Starts from empty folders, so that no deleted module or stale binary reaches the package."""

    def run(self):
        for folder in (self.build_lib, STAGE, *Path(self.build_base).glob("bdist.*")):
            shutil.rmtree(folder, ignore_errors=True)
        super().run()


class CompileHotModules(build_ext):
    """Compiles the hot modules that changed, and takes the others from the last build.

    The package gets all of them or none, since compiled ones call each other through C.
    """

    def run(self):
        # An editable install stays interpreted, so that a stale binary never hides an edit.
        if self.editable_mode:
            self.extensions = []
            return
        try:
            self.prepare()
            self.parallel = os.cpu_count()
            super().run()
        except Exception as error:
            if os.environ.get("ATTICD_BUILD") == "compiled":
                raise
            self.warn(f"atticd will run interpreted, because compiling failed: {error}")
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []

    def prepare(self):
        """Finds where each module's binary is kept, and translates to C the modules that have none."""
        from Cython.Build import cythonize

        # Cython finds a module's name and its imports from the folder tree, so give it the installed one.
        for package, folder in FOLDERS.items():
            shutil.copytree(folder, STAGE.joinpath(*package.split(".")), dirs_exist_ok=True)
        for extension in self.extensions:
            source = STAGE.joinpath(*extension.name.split(".")).with_suffix(".py")
            extension.kept = Path(self.build_temp, "binaries", extension.name, fingerprint(source))
            if extension.kept.exists():
                continue
            (translated,) = cythonize(
                [Extension(extension.name, [str(source)])],
                include_path=[str(STAGE)],
                compiler_directives={"language_level": 3, "annotation_typing": False},
                quiet=True,
            )
            extension.sources = translated.sources
            extension.extra_compile_args = ["-O2", "-g0"]

    def build_extension(self, extension):
        binary, kept = Path(self.get_ext_fullpath(extension.name)), extension.kept
        if not kept.exists():
            super().build_extension(extension)
            shutil.rmtree(kept.parent, ignore_errors=True)
            kept.parent.mkdir(parents=True)
            # A rename, so that an interrupted build keeps no half of a binary.
            binary.replace(kept)
        binary.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(kept, binary)


setup(
    package_dir=FOLDERS,
    packages=[
        name
        for package, folder in FOLDERS.items()
        for name in (package, *(f"{package}.{inner}" for inner in find_packages(folder)))
    ],
    ext_modules=[] if os.environ.get("ATTICD_BUILD") == "interpreted" else list(hot_modules()),
    cmdclass={"build": BuildAfresh, "build_ext": CompileHotModules},
)
