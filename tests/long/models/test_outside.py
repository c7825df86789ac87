"""TensorFlow's own SavedModels, `keras.applications` and pretrained models, in one bundle."""

from support import ledger, outside


def test_outside_models(outside_bundle, record_property):
    _, rows = outside_bundle
    table = outside.table(rows)
    print(outside.HEADING.format(options=""), outside.summary(rows), table, sep="\n")
    if failed := [row.label for row in rows if row.result == "failed"]:
        record_property(ledger.SHORTFALL, f"failed verification: {', '.join(failed)}")
    for row in rows:
        if row.label.startswith("Keras"):
            # Deep networks with random weights magnify rounding. The build must have said so.
            assert row.result == "passed" or (row.result == "not-run" and row.warning), table
        elif row.label.startswith("Pretrained"):
            assert row.result == "passed" and not row.warning, table
        elif row.result == "refused":
            assert any(fault in row.detail for fault in outside.FAULTS_OF_THE_MODEL), table
        else:
            assert row.result in ("passed", "not-run"), table
