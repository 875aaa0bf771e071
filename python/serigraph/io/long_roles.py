"""The jobs of a long table's columns that their names did not settle."""

from serigraph.io.columns import Columns
from serigraph.io.profiles import PROFILE_ROWS


def take_long(table: Columns) -> None:
    roles = table.roles
    roles.is_long = True
    ids = table.ids()
    if table.options.id_column is None and len(set(ids)) == len(ids) > 1:
        roles.ids = []  # they only number the rows
        table.wants.add("id")
    if "id" in table.wants and roles.group is not None:
        roles.ids = [roles.group]
    elif "id" in table.wants and roles.label is not None:
        table.ask("no column says which case a row belongs to", "id_column")
    ids = table.ids() or [0] * min(len(table.rows), PROFILE_ROWS)
    for column in [] if table.given_values else list(table.free):
        profile = table[column]
        is_fixed = profile.is_constant_within(ids)
        may_name_channels = len(table.free) == 2 and not is_fixed and profile.has_names
        if profile.is_text and is_fixed and roles.ids and "label" in table.wants:
            table.assign("label", column)
        elif may_name_channels and "channel" in table.wants:
            table.assign("channel", column)
        elif profile.is_text:
            table.ask_role(column, "does not look like a channel")
        elif len(table.free) > 1 and profile.counts_up_within(ids):
            table.ask_role(column, "counts up in each case, as time does")
    values = table.values
    if not values or (roles.channel is not None and len(values) > 1):
        table.ask(f"the table has {len(values)} columns of values", "value_columns")
    roles.values = [[column] for column in values]
    if table.names and roles.channel is None:
        roles.channel_names = tuple(table.names[column] for column in values)
