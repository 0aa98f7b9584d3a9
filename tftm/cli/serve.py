"""Answer requests for suggestions over HTTP, with Annif's REST API."""

from argparse import Namespace

from tftm.cli import flags
from tftm.errors import logger
from tftm.io.model_file import read_summary

_ANNIF_PORT = 5000
_BYTES_PER_MEGABYTE = 1_000_000


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "models", metavar="MODEL", nargs="+",
        help="Model files. Each is a project, whose id is the file's name without its ending.",
    )  # fmt: skip
    parser.add_argument(
        "--host", default="127.0.0.1",
        help="The address to listen on. Default: %(default)s, which only this machine can reach.",
    )  # fmt: skip
    parser.add_argument(
        "--port", type=flags.at_least(0), default=_ANNIF_PORT, metavar="N",
        help="0 is any free port. Default: %(default)s.",
    )  # fmt: skip
    parser.add_argument(
        "--allow_origin", type=flags.words, action=flags.Accumulate, default=[], metavar="A,B",
        help="Let pages from these sites, such as https://example.org, read answers; * for all.",
    )  # fmt: skip
    parser.add_argument(
        "--max_megabytes", type=flags.at_least(1), default=2, metavar="N",
        help="Refuse a larger request. Default: %(default)s.",
    )  # fmt: skip


def run(arguments: Namespace) -> None:
    from tftm.web import hosting

    for path in arguments.models:
        read_summary(path)  # A mistyped path is found before TensorFlow is imported.
    with hosting.reserve(arguments.host, arguments.port) as listener:
        from tftm.web.serve.app import create_app
        from tftm.web.serve.projects import ProjectRegistry

        registry = ProjectRegistry(arguments.models)
        app = create_app(registry, [origin.rstrip("/") for origin in arguments.allow_origin])

        def announce(url: str) -> None:
            print(f"{url}/v1/", flush=True)
            logger.info("Serving %s. Ctrl-C stops.", ", ".join(registry))

        max_bytes = arguments.max_megabytes * _BYTES_PER_MEGABYTE
        hosting.Server(app, listener, announce, max_body_bytes=max_bytes).run_until_stopped()
