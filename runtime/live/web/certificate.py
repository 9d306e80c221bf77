"""TLS certificates. A browser gives motion sensors only to HTTPS pages."""

import ipaddress
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from runtime.errors import InputError
from runtime.files import write_atomically

try:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
except ImportError as error:
    raise InputError(
        "HTTPS needs the cryptography package. On a 32-bit Raspberry Pi: sudo apt install python3-cryptography"
    ) from error

_VALIDITY = timedelta(days=825)  # the most that iOS accepts
_RENEW_AFTER = timedelta(days=800)


class Certificate(NamedTuple):
    tls: ssl.SSLContext
    fingerprint: str  # SHA-256, as browsers show it
    host_names: list[str]


def load_certificate(path: Path, key_path: Path | None = None) -> Certificate:
    """Return the PEM certificate in `path`, with its key from `key_path` or else from `path`."""

    def reject_password() -> str:
        raise InputError(f"the key in {key_path or path} has a password: save a copy without one")

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        tls.load_cert_chain(path, key_path, reject_password)
    except ssl.SSLError as error:
        raise InputError(
            f"{path} must hold a PEM certificate, and {key_path or 'it or --key'} the private key that belongs to it"
        ) from error
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    names = [
        name
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value.get_values_for_type(x509.DNSName)
        if "*" not in name and name != "localhost"
    ]
    return Certificate(tls, certificate.fingerprint(hashes.SHA256()).hex(" ").upper(), names)


def load_or_create_certificate(path: Path, addresses: Sequence[str]) -> Certificate:
    """Return the self-signed certificate in `path`, created for `addresses` if it is missing or about to expire."""
    now = datetime.now(UTC)
    if not path.exists() or now.timestamp() - path.stat().st_mtime > _RENEW_AFTER.total_seconds():
        with write_atomically(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(_create_self_signed_pem(addresses, now - timedelta(days=1)))
    try:
        return load_certificate(path)
    except InputError as error:
        raise InputError(f"{path} is damaged: delete it to get a new certificate") from error


def _create_self_signed_pem(addresses: Sequence[str], start: datetime) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tcmh")])
    hosts = [x509.IPAddress(ipaddress.ip_address(address)) for address in addresses]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _VALIDITY)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private
