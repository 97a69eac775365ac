"""Maps the top-level folders into the `atticd` package, and compiles the hot modules where it can."""

import os
import shutil
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

FOLDERS = {"atticd": "atticd", "atticd.protocol": "protocol", "atticd.engine": "engine"}
STAGE = Path("build", "cython")


def hot_modules():
    """A module is hot if a .pxd file beside it gives its C types."""
    for package, folder in FOLDERS.items():
        for types in sorted(Path(folder).rglob("*.pxd")):
            name = ".".join((package, *types.relative_to(folder).with_suffix("").parts))
            yield Extension(name, [str(types.with_suffix(".py"))], depends=[str(types)])


class BuildAfresh(build):
    """What an earlier build left, such as a deleted module or a stale binary, must not reach the package."""

    def run(self):
        for folder in (self.build_lib, STAGE):
            shutil.rmtree(folder, ignore_errors=True)
        super().run()


class CompileHotModules(build_ext):
    """Compiles all hot modules or none, since compiled ones call each other through C."""

    def run(self):
        # An editable install stays interpreted, so that a stale binary never hides an edit.
        if self.editable_mode:
            self.extensions = []
            return
        try:
            self.translate()
            self.parallel = os.cpu_count()
            super().run()
        except Exception as error:
            if os.environ.get("ATTICD_BUILD") == "compiled":
                raise
            self.warn(f"atticd will run interpreted, because compiling failed: {error}")
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []

    def translate(self):
        from Cython.Build import cythonize

        # Cython finds a module's name and its imports from the folder tree, so give it the installed one.
        for package, folder in FOLDERS.items():
            shutil.copytree(folder, STAGE.joinpath(*package.split(".")), dirs_exist_ok=True)
        for extension in self.extensions:
            source = STAGE.joinpath(*extension.name.split(".")).with_suffix(".py")
            (translated,) = cythonize(
                [Extension(extension.name, [str(source)])],
                include_path=[str(STAGE)],
                compiler_directives={"language_level": 3, "annotation_typing": False},
                quiet=True,
            )
            extension.sources = translated.sources
            extension.extra_compile_args = ["-O2", "-g0"]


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
