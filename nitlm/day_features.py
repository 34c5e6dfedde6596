"""Features of the meter's whole day: approaches II and III of the electricity paper.

Each hour's features come from its own local day, so they never reach past the week being scored.
"""

import numpy as np
import numpy.typing as npt
import pandas as pd

COMPONENTS = 4


def _days(hours: pd.DataFrame) -> pd.DataFrame:
    """A row for each day and a column for each hour, with absent hours interpolated."""
    table = hours.groupby(["day", "hour"])["total_kw"].mean().unstack().reindex(columns=range(24))
    return table.T.interpolate(limit_direction="both").T if table.isna().any(axis=None) else table


def wavelet(hours: pd.DataFrame, _train: npt.NDArray[np.bool_]) -> pd.DataFrame:
    """Level-1 Haar coefficients. Each covers two hours, and is given to both."""
    import pywt

    days = _days(hours)
    approximation, detail = pywt.dwt(days.to_numpy(copy=True), "haar", axis=1)
    cell = days.index.get_indexer(pd.Index(hours["day"])), hours["hour"].to_numpy() // 2
    return pd.DataFrame({"approximation": approximation[cell], "detail": detail[cell]}, hours.index)


def principal_components(hours: pd.DataFrame, train: npt.NDArray[np.bool_]) -> pd.DataFrame:
    """The day's 24 readings, projected on four components fitted to the training hours alone."""
    from sklearn.decomposition import PCA

    days = _days(hours)
    pca = PCA(COMPONENTS, svd_solver="full").fit(_days(hours[train]).to_numpy())
    scores = pca.transform(days.to_numpy())[days.index.get_indexer(pd.Index(hours["day"]))]
    return pd.DataFrame(scores, hours.index, [f"component_{n + 1}" for n in range(COMPONENTS)])
