"""A private certificate authority, and a server certificate that it signed."""

import ssl
from datetime import UTC, datetime
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
_VALIDITY = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_UNUSED = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")


class Authority:
    """`ca_file` is for clients to trust. `server_file` has a key and a certificate for hooks.test and 127.0.0.1."""

    def __init__(self, folder):
        self._key = ec.generate_private_key(ec.SECP256R1())
        usage = dict.fromkeys((*_UNUSED, "encipher_only", "decipher_only"), False)
        signing = x509.KeyUsage(digital_signature=True, key_cert_sign=True, crl_sign=True, **usage)
        self.ca_file = folder / "ca.pem"
        self.ca_file.write_bytes(self._sign("Test CA", self._key, x509.BasicConstraints(True, None), signing))

        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.DNSName("hooks.test"), x509.IPAddress(ip_address("127.0.0.1"))])
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        self.server_file = folder / "server.pem"
        self.server_file.write_bytes(private + self._sign("Test server", key, names))

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server_file)
        return context

    def _sign(self, subject, key, *extensions):
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(_name("Test CA"), _name(subject), key.public_key(), serial, *_VALIDITY)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return builder.add_extension(issuer, critical=False).sign(self._key, hashes.SHA256()).public_bytes(_PEM)


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
