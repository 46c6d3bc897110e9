# FastMCP on loopback. Arguments: a port, and for its OAuth proxy the upstream provider's origin.
import sys

from fastmcp import FastMCP
from fastmcp.server.auth import AccessToken, OAuthProxy, TokenVerifier
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions

port, *upstream = sys.argv[1:]
base_url = f"http://127.0.0.1:{port}"


class UpstreamTokens(TokenVerifier):
    async def verify_token(self, token):
        if "-access-" in token:
            return AccessToken(token=token, client_id="proxy", scopes=["read"])


if upstream:
    auth = OAuthProxy(
        upstream_authorization_endpoint=f"{upstream[0]}/authorize",
        upstream_token_endpoint=f"{upstream[0]}/token",
        upstream_revocation_endpoint=f"{upstream[0]}/revoke",
        upstream_client_id="proxy",
        upstream_client_secret="a secret for tests only",
        token_verifier=UpstreamTokens(required_scopes=["read"]),
        base_url=base_url,
        require_authorization_consent=False,
    )
else:
    auth = InMemoryOAuthProvider(
        base_url=base_url,
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    )

server = FastMCP("tools", auth=auth)


@server.tool
def echo(text: str) -> str:
    return text


server.run(transport="http", host="127.0.0.1", port=int(port), show_banner=False)
