"""Label texts in a local web page, which suggests labels and learns from each answer."""

import signal
import sys
from argparse import Namespace
from contextlib import ExitStack

from tftm.cli import flags
from tftm.cli.inputs import log_lines
from tftm.errors import logger
from tftm.settings.arguments import LabeledSettings


def add_flags(parser: flags.Parser) -> None:
    flags.add_data(parser)
    flags.add_setting(parser, LabeledSettings.__dataclass_fields__["encoder"])
    parser.add_argument(
        "--port", type=flags.at_least(0), default=0, metavar="N", help="By default, any free one."
    )
    flags.add_switch(parser, "ignore_labels", "Take none of DATA's columns for labels.")
    flags.add_switch(parser, "browser", "Open the page; --nobrowser only prints its address.", True)


def run(arguments: Namespace) -> None:
    from tftm.web import hosting
    from tftm.web.review import access
    from tftm.web.review.routes import create_app
    from tftm.web.review.session import Session
    from tftm.web.review.sheet import Sheet

    token = access.new_token()
    with ExitStack() as stack:
        listener = stack.enter_context(hosting.reserve("127.0.0.1", arguments.port))
        sheet = Sheet(arguments.data, flags.read_options(arguments), arguments.ignore_labels)
        session = stack.enter_context(Session(sheet, getattr(arguments, "encoder", None)))
        log_lines(sheet.corpus.summary())
        logger.info("Answers are kept in %s. Stop with Ctrl-C", session.journal.path)

        def announce(server: str) -> None:
            address = f"{server}/{token}/"
            print(address, flush=True)
            if arguments.browser and sys.stdout.isatty() and access.has_desktop():
                stack.enter_context(access.open_in_browser(address))

        # `kill` then closes the journal and stops the learner, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        hosting.Server(create_app(session, token), listener, announce).run_until_stopped()
