"""The command `lexarray tokenize`."""

from typing import Annotated, Any, NamedTuple

from typer import Option

from lexarray.analysis.analyzer import AUTO_ANALYZER, as_analyzer
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.options import check_optional_int
from lexarray.base.printable import printable
from lexarray.cli import frequencies, paths, terminal
from lexarray.cli.added_columns import InputRows, write_with_columns
from lexarray.cli.arguments import AnyKiwi, EmbedderPath, Files, FormulaGuard, Reading, Threads, Tokenizing, flag_name
from lexarray.cli.model_tokens import Tokenization, tokenization_of
from lexarray.cli.table_output import Format, Output, TableOutput
from lexarray.cli.token_cells import CELL_FORMATS, joined_tokens
from lexarray.cli.using import Pattern, check_pattern, open_model
from lexarray.files.writing import tables

_COUNTS_HELP = "Write each token's occurrences and texts instead, with a column of occurrences for each label."


def tokenize(
    files: Files,
    reading: Reading,
    tokenizing: Tokenizing,
    output: Output = None,
    counts: Annotated[bool, Option("--counts", help=_COUNTS_HELP)] = False,
    top: Annotated[int | None, Option(help="With --counts, list only this many of the most frequent tokens.")] = None,
    to: Format = None,
    using: Annotated[str | None, Option(help="Tokenize with this saved model or pretrained tokenizer.")] = None,
    pattern: Pattern = None,
    formula_guard: FormulaGuard = True,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Add a column of tokens to a table, or count the tokens. By default, Korean gives morphemes."""
    out = TableOutput.choose(output, to, formula_guard, "Tokens")
    if check_optional_int("--top", top) and not counts:
        raise InputError("--top limits the table of frequencies. Add --counts, or leave out --top.")
    paths.check_outputs([output], [*files, *paths.model_files(using), *tokenizing.files()])
    check_pattern(pattern, using, "--using")
    threads = thread_count(threads)
    if using is None:
        if embedder is not None:
            raise InputError("--embedder belongs to a saved model. Name one with --using, or leave out --embedder.")
        tokenization = Tokenization(as_analyzer(tokenizing.analyzer(reading.encoding), AUTO_ANALYZER))
    elif unused := ", ".join(map(flag_name, tokenizing.given())):
        raise InputError(f"The model given with --using has its own settings. Leave out {unused}.")
    else:
        tokenization = tokenization_of(open_model(using, object, embedder=embedder, pattern=pattern), using, threads)
    corpus = reading.open(files, labels=counts, live=not (output or counts))
    if counts:
        _write_counts(frequencies.FrequencyTable(frequencies.count_tokens(corpus, tokenization, threads), top), out)
    else:
        column = _TokenColumn(tokenization, threads, is_joined=out.format in CELL_FORMATS)
        _write_tokens(InputRows(corpus, files, out.format), column, out)
    if output:
        terminal.print_written(output)


class _TokenColumn(NamedTuple):
    tokenization: Tokenization
    threads: int
    is_joined: bool

    def example(self) -> dict[str, Any]:
        return {"tokens": "" if self.is_joined else [""]}

    def of(self, texts: list[Any]) -> tables.Rows:
        rows = self.tokenization.analyzer.tokens(self.tokenization.pre_tokenize(texts), threads=self.threads)
        return [{"tokens": joined_tokens(row) if self.is_joined else row} for row in rows]


def _write_tokens(rows: InputRows, column: _TokenColumn, out: TableOutput) -> None:
    if out.format != "table":
        write_with_columns(rows, column, "new_", out)
        return
    with out.open_text() as file:
        for batch in rows.batches():
            file.writelines(printable(cells["tokens"]) + "\n" for cells in column.of(batch.texts))
            file.flush()


def _write_counts(table: frequencies.FrequencyTable, out: TableOutput) -> None:
    if out.format == "table":
        with out.open_text() as file:
            frequencies.print_frequencies(table.batches(out.format), table.names, file)
        return
    if out.format == "xlsx":
        tables.check_sheet_rows(len(table))
    out.write(table.batches(out.format), table.names, table.types)
