"""Finds the classes and members that a dex file references and API 26 lacks."""

import re
from collections import defaultdict

from android_demo import toolchain
from android_demo.toolchain import SHORT_LIVED_JVM, Artifact, run_command
from tests.android.jvm import JAVA_DIR

API_26 = Artifact("net.sf.androidscents.signature", "android-api-level-26", "8.0.0_r2", "signature")
SNIFFER = Artifact("org.codehaus.mojo", "animal-sniffer", "1.24")
VERSION_CHECK = ("android/os/Build$VERSION", "SDK_INT#I")


def find_missing_at_api_26(dump):
    """Return the missing (class, member) pairs by method of the dexdump output `dump`, and the SDK_INT readers."""
    supertypes, members = _read_public_api()
    references = defaultdict(set)
    for block in dump.split("Class descriptor  : 'L")[1:]:
        name = block[: block.index(";")]
        supertypes[name] = re.findall(r"'L(.+);'", block[: block.index("Static fields")])
        references[name] = {(supertype, None) for supertype in supertypes[name]}
        for member, kind, body in re.findall(r"name +: '(.+)'\n +type +: '(.+)'\n((?:(?! +name +:).*\n)*)", block):
            members[name].add(_format_signature(member, kind))
            code = re.sub(r"const-string.*|locals +:(?s:.*)", "", body)
            used = {
                (owner, _format_signature(*rest)) for owner, *rest in re.findall(r" L([\w/$]+);\.([^:\s]+):(\S+)", code)
            }
            references[f"{name}.{member}{kind}"] = used | {
                (owner, None) for owner in re.findall(r"L([\w/$]+);", kind + code)
            }

    def is_defined(owner, member):
        return owner in supertypes and (
            member is None
            or member in members[owner]
            or any(is_defined(parent, member) for parent in supertypes[owner])
        )

    missing = {method: {pair for pair in pairs if not is_defined(*pair)} for method, pairs in references.items()}
    version_checkers = {method for method, pairs in references.items() if VERSION_CHECK in pairs}
    return {method: absent for method, absent in missing.items() if absent}, version_checkers


def _format_signature(name, kind):
    return name + kind if kind.startswith("(") else f"{name}#{kind}"


def _read_public_api():
    fetched = toolchain.fetch_artifacts(API_26, SNIFFER)
    lister = JAVA_DIR / "api" / "tcmh" / "api" / "ListApi.java"
    supertypes, members = {}, defaultdict(set)
    for line in run_command(
        "java", *SHORT_LIVED_JVM, "-cp", SNIFFER.find_in(fetched), lister, API_26.find_in(fetched)
    ).split("\n"):
        if line:
            name, parents, signatures = line.split("\t")
            supertypes[name], members[name] = parents.split(), set(signatures.split())
    return supertypes, members
