"""The views that users query, the same on both databases. A change here needs a migration."""

_KEY = "r.study, s.name AS site, r.protocol, r.model, r.inputs, r.part"
_SITE = "s.kind, s.building, s.floor, s.pattern, s.area_m2, s.station"
_RESULTS = "result r JOIN site s ON s.id = r.site_id"
_FITS = f"""{_RESULTS}
        JOIN result_fit l ON l.result_id = r.id
        JOIN fit f ON f.id = l.fit_id"""
_LOOKUP = """result b ON b.is_current AND b.model = 'lookup' AND b.study = r.study
        AND b.site_id = r.site_id AND b.protocol = r.protocol AND b.part = r.part"""


def _metrics(row: str) -> str:
    return f"""{row}.mae_kw, {row}.rmse_kw, {row}.mre_pct, {row}.f_score,
        {row}."precision", {row}.recall, {row}.coverage_pct, {row}.width_kw,
        1000 * {row}.mae_kw / s.area_m2 AS mae_w_m2,
        1000 * {row}.rmse_kw / s.area_m2 AS rmse_w_m2"""


def _lookup_mre(table: str, match: str) -> str:
    return f"""(SELECT max(bw.mre_pct) FROM result_fit bl JOIN {table} bw ON bw.fit_id = bl.fit_id
        WHERE bl.result_id = b.id AND bw.part = r.part AND bw.{match} = w.{match}
        ) AS lookup_mre_pct"""


VIEWS = {
    "readings": """
        SELECT s.name AS site, v.series, v.time_utc, v.value, s.study, s.station,
            (SELECT min(g.kind) FROM flag g
             WHERE g.site_id = s.id AND g.is_active AND coalesce(g.series, v.series) = v.series
             AND v.time_utc BETWEEN g.first_utc AND g.last_utc) AS flag
        FROM site s
        JOIN site_source l ON l.site_id = s.id
        JOIN reading v ON v.source_id = l.source_id""",
    "runs": """
        SELECT id AS run_id, study, status, started_utc, finished_utc, seed,
            (SELECT count(*) FROM failure f WHERE f.run_id = run.id) AS failures,
            weather, versions, definition
        FROM run""",
    "failures": """
        SELECT f.run_id, r.study, r.started_utc, f.site, f.step, f.message
        FROM failure f JOIN run r ON r.id = f.run_id""",
    "live_models": """
        SELECT s.name AS site, m.id, m.is_live, m.model, m.inputs, m.train_first_utc,
            m.train_last_utc, m.note, m.verdicts, m.run_id
        FROM live_model m JOIN site s ON s.id = m.site_id""",
    "alerts": """
        SELECT s.name AS site, a.kind, a.message, a.run_id
        FROM alert a JOIN site s ON s.id = a.site_id""",
    "flags": """
        SELECT g.id, s.name AS site, g.series, g.kind, g.first_utc, g.last_utc,
            g.is_active, g.reason
        FROM flag g JOIN site s ON s.id = g.site_id""",
    "monthly_energy": """
        SELECT s.name AS site, m.month, v.series AS part, sum(v.value) AS kwh,
            sum(v.value) / s.area_m2 AS kwh_m2, count(*) AS hours, s.study, s.station
        FROM site s
        JOIN site_source l ON l.site_id = s.id
        JOIN reading v ON v.source_id = l.source_id AND v.series LIKE '%!_kw' ESCAPE '!'
        JOIN site_month m ON m.site_id = s.id
            AND v.time_utc >= m.first_utc AND v.time_utc < m.end_utc
        GROUP BY s.name, m.month, v.series, s.area_m2, s.study, s.station""",
    "estimates": f"""
        SELECT {_KEY}, e.time_utc, e.estimate_kw, e.low_kw, e.high_kw, e.actual_kw,
            e.unfamiliar, s.station
        FROM {_RESULTS}
        JOIN result_fit l ON l.result_id = r.id
        JOIN estimate e ON e.fit_id = l.fit_id AND e.part = r.part
        WHERE r.is_current""",
    "weekly_scores": f"""
        SELECT {_KEY}, w.week_start, w.hours, w.unfamiliar_hours, {_metrics("w")},
            {_lookup_mre("score", "week_start")},
            w.error_kwh, w.actual_kwh, f.fit_s, f.inference_s, f.device, {_SITE}
        FROM {_FITS}
        JOIN score w ON w.fit_id = l.fit_id AND w.part = r.part
        LEFT JOIN {_LOOKUP}
        WHERE r.is_current""",
    "holdout_scores": f"""
        SELECT {_KEY}, w.split, w.hours, w.mae_kw, w.rmse_kw, w.mre_pct,
            {_lookup_mre("raw_score", "split")},
            f.fit_s, f.settings, s.station
        FROM {_FITS}
        JOIN raw_score w ON w.fit_id = l.fit_id AND w.part = r.part
        LEFT JOIN {_LOOKUP}
        WHERE r.is_current""",
    "leaderboard": f"""
        SELECT {_KEY}, r.weeks, {_metrics("r")}, r.pooled_mre_pct,
            b.mre_pct AS lookup_mre_pct, b.pooled_mre_pct AS lookup_pooled_mre_pct,
            r.fit_s, r.inference_s, r.peak_memory_mib, {_SITE}, r.run_id
        FROM {_RESULTS}
        LEFT JOIN {_LOOKUP}
        WHERE r.is_current""",
}
