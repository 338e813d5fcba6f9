"""Certificates and key files for tests, made with the `openssl` program."""

import ssl
import subprocess
from pathlib import Path

KEY = "the+key/of+this+set"
MEMBER_SUBJECT = "/O=Mayfly/OU=members/CN=member"
CLIENT_SUBJECT = "/O=Mayfly/OU=clients/CN=app"
# The same as RFC 2253 writes it, which is the name of its user.
CLIENT_NAME = "CN=app,OU=clients,O=Mayfly"
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


def write_key_file(path: Path, text: str = KEY) -> str:
    path.write_bytes(text.encode())
    path.chmod(0o600)
    return str(path)


class Authority:
    def __init__(self, directory: Path, name: str = "authority") -> None:
        self._directory = directory / name
        self._directory.mkdir()
        self.file = str(self._directory / "ca.pem")
        usage = ["-addext", "keyUsage=critical,keyCertSign,cRLSign"]
        self._openssl(
            "req", "-x509", *NEW_KEY, *usage, "-noenc", "-keyout", "ca.key", "-out", "ca.pem", "-subj", f"/CN={name}"
        )

    def issue(
        self, name: str, subject: str, hosts: str = "IP:127.0.0.1,DNS:localhost", days: int = 2, password: str = ""
    ) -> str:
        """Returns the file with the certificate and its key. With negative `days` it has expired."""
        locking = ["-passout", f"pass:{password}"] if password else ["-noenc"]
        naming = ["-subj", subject, "-addext", f"subjectAltName={hosts}"]
        request = self._openssl("req", *NEW_KEY, *locking, *naming, "-keyout", f"{name}.key")
        signing = ["-CA", "ca.pem", "-CAkey", "ca.key", "-copy_extensions", "copy", "-days", str(days)]
        certificate = self._openssl("x509", "-req", *signing, given=request)
        path = self._directory / f"{name}.pem"
        path.write_text(certificate + (self._directory / f"{name}.key").read_text())
        return str(path)

    def revoke(self, certificate: str) -> str:
        """Returns the file with the revocation list."""
        (self._directory / "index").touch()
        (self._directory / "ca.conf").write_text("[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n")
        acting = ["ca", "-config", "ca.conf", "-cert", "ca.pem", "-keyfile", "ca.key"]
        self._openssl(*acting, "-revoke", certificate)
        self._openssl(*acting, "-gencrl", "-crldays", "2", "-out", "list.crl")
        return str(self._directory / "list.crl")

    def server_flags(self, certificate: str, mode: str = "requireTLS") -> list[str]:
        return ["--tlsMode", mode, "--tlsCertificateKeyFile", certificate, "--tlsCAFile", self.file]

    def client_context(self, certificate: str = "") -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.file)
        if certificate:
            context.load_cert_chain(certificate)
        return context

    def _openssl(self, *arguments: str, given: str = "") -> str:
        command = ["openssl", *arguments]
        return subprocess.run(
            command, cwd=self._directory, input=given, capture_output=True, text=True, check=True
        ).stdout
