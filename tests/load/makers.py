"""Files in the binary formats, as bytes."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(int96=False, **columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, use_deprecated_int96_timestamps=int96, store_schema=not int96)
    return sink.getvalue().to_pybytes()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
