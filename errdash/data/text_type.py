"""The one type of a column of text: Arrow strings, with NaN where a cell is empty.

pandas 3 calls it "str". Under pandas 2 that name means Python objects, and turns an empty cell into "None".
"""

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT = pd.StringDtype("pyarrow_numpy") if pd.__version__.startswith("2.2.") else pd.StringDtype("pyarrow", np.nan)


def arrow_to_pandas(data: pa.Array | pa.ChunkedArray | pa.Table) -> pd.Series | pd.DataFrame:
    """Return a column or a table with its text as TEXT, and its dates as timestamps."""
    return data.to_pandas(types_mapper={pa.string(): TEXT, pa.large_string(): TEXT}.get, date_as_object=False)
