import io
import re
import zipfile
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from android_demo import toolchain
from android_demo.build_aar import MODEL_ASSET, MODULE_DIR, VERSION, main
from android_demo.toolchain import ANDROID, ANDROID_XML, ROOT, SHORT_LIVED_JVM, Artifact
from runtime import Model

pytestmark = pytest.mark.system

KOTLIN = Artifact("org.jetbrains.kotlin", "kotlin-compiler-embeddable", "2.0.21", with_dependencies=True)
KOTLIN_LIBRARY = KOTLIN._replace(name="kotlin-stdlib")
DOCS = (ROOT / "docs" / "android.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def aar(tmp_path_factory):
    out = tmp_path_factory.mktemp("aar") / "tcmh.aar"
    result = CliRunner().invoke(main, ["--out", out])
    assert result.exit_code == 0, result.output
    return out


@pytest.fixture
def class_path(aar, tmp_path):
    """An app's compile class path: the POM adds the interpreter only at run time."""
    return [toolchain.extract_classes_jar(aar, tmp_path), ANDROID.find_in(toolchain.fetch_build_libraries())]


def test_archive_holds_the_model_and_every_component_that_its_manifest_names(aar):
    with zipfile.ZipFile(aar) as archive:
        assert archive.read(MODEL_ASSET) == Model().path.read_bytes()
        assert "Tracker$Listener" in archive.read("proguard.txt").decode()
        manifest = ElementTree.fromstring(archive.read("AndroidManifest.xml"))
        classes = zipfile.ZipFile(io.BytesIO(archive.read("classes.jar"))).namelist()
    assert manifest.find("uses-sdk").get(f"{{{ANDROID_XML}}}minSdkVersion") == "26"
    service, receiver = manifest.find("application")
    for component in (service, receiver):
        assert component.get(f"{{{ANDROID_XML}}}name").replace(".", "/") + ".class" in classes
        assert component.get(f"{{{ANDROID_XML}}}exported") == "false"


def test_repository_has_the_archive_where_the_docs_say_and_gradles_interpreter(aar):
    def get_coordinates(element):
        return ":".join(element.findtext(f"{{*}}{name}") for name in ("groupId", "artifactId", "version"))

    directory = aar.with_name("maven") / "tcmh" / "tcmh" / VERSION
    assert (directory / f"tcmh-{VERSION}.aar").read_bytes() == aar.read_bytes()
    pom = ElementTree.parse(directory / f"tcmh-{VERSION}.pom").getroot()
    assert f'implementation("{get_coordinates(pom)}")' in DOCS
    assert f'"{get_coordinates(pom.find(".//{*}dependency"))}"' in (MODULE_DIR / "build.gradle.kts").read_text()


def test_java_examples_compile_against_the_archive(class_path, tmp_path):
    for example in re.findall(r"```java\n(.*?)```", DOCS, re.DOTALL):
        name = re.search(r"class (\w+)", example)[1]
        (tmp_path / f"{name}.java").write_text(example)
    toolchain.compile_java([tmp_path], class_path, tmp_path, release=8)
    assert {"ModeLogger", "ModeWatcher"} <= {path.stem for path in tmp_path.glob("*.class")}


def test_kotlin_example_compiles_against_the_archive(class_path, tmp_path):
    (example,) = re.findall(r"```kotlin\n(import.*?)```", DOCS, re.DOTALL)
    (tmp_path / "Example.kt").write_text(example)
    compiler = toolchain.fetch_artifacts(KOTLIN)
    toolchain.run_command(
        *(
            "java",
            *SHORT_LIVED_JVM,
            "-cp",
            toolchain.join_classpath(compiler),
            "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler",
        ),
        *(
            "-no-stdlib",
            "-no-reflect",
            "-cp",
            toolchain.join_classpath([*class_path, KOTLIN_LIBRARY.find_in(compiler)]),
        ),
        *("-d", tmp_path, tmp_path / "Example.kt"),
    )
    assert (tmp_path / "ModeLogger.class").exists()
