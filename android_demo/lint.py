"""Run Checkstyle on the project's Java files: python -m android_demo.lint"""

import click

from android_demo import toolchain
from android_demo.toolchain import ROOT, SHORT_LIVED_JVM, Artifact
from runtime.console import handle_user_errors

CHECKSTYLE = Artifact("com.puppycrawl.tools", "checkstyle", "10.26.1", with_dependencies=True)
SOURCE_DIRS = ("android_demo", "tests", "web")


@click.command()
@handle_user_errors()
def main() -> None:
    """Exit with Checkstyle's findings if a Java file breaks a rule of checkstyle.xml."""
    toolchain.require_tools("java", "mvn")
    sources = [path for name in SOURCE_DIRS for path in (ROOT / name).glob("**/java/**/*.java")]
    config = ROOT / "android_demo" / "checkstyle.xml"
    toolchain.run_command(
        *("java", *SHORT_LIVED_JVM, "-cp", toolchain.join_classpath(toolchain.fetch_artifacts(CHECKSTYLE))),
        "com.puppycrawl.tools.checkstyle.Main",
        f"-c={config}",
        *sources,
    )
    click.echo(f"Checkstyle passed {len(sources)} files")


if __name__ == "__main__":
    main()
