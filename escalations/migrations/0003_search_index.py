"""Each database's own index of the search documents, whose text is already split into words and folded."""

from typing import Any

from django.db import migrations

_ADD = "INSERT INTO escalations_search (rowid, words, notes) VALUES (NEW.escalation_id, NEW.words, NEW.notes);"
_REMOVE = (
    "INSERT INTO escalations_search (escalations_search, rowid, words, notes) "
    "VALUES ('delete', OLD.escalation_id, OLD.words, OLD.notes);"
)
_SQLITE = [
    """
    CREATE VIRTUAL TABLE escalations_search USING fts5(
        words, notes, content='escalations_searchdocument', content_rowid='escalation_id', tokenize='ascii', columnsize=0
    )
    """,
    f"CREATE TRIGGER search_insert AFTER INSERT ON escalations_searchdocument BEGIN {_ADD} END",
    f"CREATE TRIGGER search_update AFTER UPDATE ON escalations_searchdocument BEGIN {_REMOVE} {_ADD} END",
    f"CREATE TRIGGER search_delete AFTER DELETE ON escalations_searchdocument BEGIN {_REMOVE} END",
]

# Pairs of words stand in for positions, which GIN doesn't hold: a rare phrase of common words is then a rare term.
_POSTGRESQL = [
    """
    CREATE FUNCTION escalations_search_terms(text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT array_to_tsvector(words || ARRAY(
            SELECT first || '_' || second FROM unnest(words, words[2:]) AS pair(first, second)
            WHERE first <> '÷' AND second <> '÷'
        ))
        FROM array_remove(string_to_array($1, ' '), '') AS words
    $$
    """,
    """
    ALTER TABLE escalations_searchdocument
    ADD terms tsvector GENERATED ALWAYS AS (escalations_search_terms(words || '÷' || notes)) STORED
    """,
    "CREATE INDEX escalations_search ON escalations_searchdocument USING gin (terms)",
    # A function, to fix the plan: left to itself the planner reads every document, blind to what that costs.
    """
    CREATE FUNCTION escalations_search(query tsquery, needles text[], with_notes boolean)
    RETURNS TABLE (escalation_id bigint, opened_at timestamptz)
    LANGUAGE sql STABLE ROWS 10 SET enable_seqscan = off SET work_mem = '32MB' AS $$
        SELECT escalation_id, opened_at FROM escalations_searchdocument
        WHERE terms @@ query
        AND (needles = '{}' OR (CASE WHEN with_notes THEN words || notes ELSE words END) LIKE ALL (needles))
    $$
    """,
]


def _create(apps: Any, editor: Any) -> None:
    for statement in _SQLITE if editor.connection.vendor == "sqlite" else _POSTGRESQL:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("escalations", "0002_keep_the_record")]
    operations = [migrations.RunPython(_create)]
