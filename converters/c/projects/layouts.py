"""Where each build system wants its files.

A file that every export into one folder shares, such as CMakeLists.txt, never mentions an export's name. So a second
export writes the same text to it.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """The folders of the exported C, each empty or ending in a slash, and the files that a build system adds."""

    headers: str = ""
    sources: str = ""
    #: The self-test has a `main`, so it must lie where the build system does not compile it into the firmware.
    self_test: str = ""
    #: The path of the example that goes from samples to printed results. In a path, {name} is the export's name.
    example: str | None = None
    #: The template of each further file, by its path.
    files: dict[str, str] = field(default_factory=dict)


LAYOUTS = {
    "cmake": Layout(
        example="{name}_listen.c",
        files={
            "CMakeLists.txt": "cmake/project.cmake",
            "{name}.targets.cmake": "cmake/targets.cmake",
            "qemu/cortex-m4.cmake": "cmake/cortex-m4.cmake",
            "qemu/start.c": "cmake/start.c",
        },
    ),
    "arduino": Layout(
        headers="src/",
        sources="src/",
        self_test="extras/",
        example="examples/{name}_listen/{name}_listen.ino",
        files={"library.properties": "arduino/library.properties"},
    ),
    "esp-idf": Layout(
        headers="include/",
        sources="src/",
        self_test="test/",
        example="examples/{name}_listen/main/main.c",
        files={
            "CMakeLists.txt": "esp-idf/component.cmake",
            "idf_component.yml": "esp-idf/idf_component.yml",
            "examples/{name}_listen/CMakeLists.txt": "esp-idf/example.cmake",
            "examples/{name}_listen/main/CMakeLists.txt": "esp-idf/main.cmake",
        },
    ),
    "zephyr": Layout(
        headers="include/",
        sources="src/",
        self_test="tests/",
        example="samples/{name}_listen/src/main.c",
        files={
            "zephyr/module.yml": "zephyr/module.yml",
            "zephyr/Kconfig": "zephyr/Kconfig",
            "zephyr/CMakeLists.txt": "zephyr/module.cmake",
            "samples/{name}_listen/CMakeLists.txt": "zephyr/sample.cmake",
            "samples/{name}_listen/prj.conf": "zephyr/prj.conf",
        },
    ),
}
