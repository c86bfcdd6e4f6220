"""The tables of built-in calendars. See also tables.py."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text

from connector.database.tables import ENCRYPTED, Name, metadata

bookings = Table(  # Blocked times too. See `Event` in calendars/calendar.py.
    "bookings",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("calendar", Name, primary_key=True),
    Column("id", Name, primary_key=True),
    Column("owner", Name, nullable=False),
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    Column("is_block", Boolean, nullable=False),
    Column("cancelled", Boolean, nullable=False),
    Column("code", Name, nullable=False),
    Column("name", Text, nullable=False),
    Column("phone", Name, nullable=False),
    Column("email", Text, nullable=False),
    Column("notes", Text, nullable=False),
    Index("bookings_by_end", "workspace", "calendar", "ends"),
)

calendar_feeds = Table(  # A calendar has a row while its private link is on.
    "calendar_feeds",
    metadata,
    Column("workspace", Name, primary_key=True),
    Column("calendar", Name, primary_key=True),
    Column("token", Text, nullable=False, info=ENCRYPTED),
)
