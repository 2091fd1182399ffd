"""Similar rows and the shared legend, as people use them."""

import numpy as np
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.topics import with_topics


def test_a_cluster_leads_to_similar_rows_and_back(page, load):
    frame, _ = with_topics(600)
    doubt = np.random.default_rng(0).random(600)
    vectors = [str(vector.tolist()) for vector in frame.embedding]
    load(topics=frame.assign(embedding=vectors, **{"<b>entropy</b> 5%": doubt}))
    visit(page, "Error detection")
    page.get_by_text("ROC, PR and risk-coverage curves").click()
    expect(page.locator(".ed-shared-legend:visible")).to_have_count(1)
    expect(page.locator(".ed-shared-legend:visible")).to_contain_text("<b>entropy</b> 5%")
    expect(page.locator('[data-chart="error-roc"] .legend')).to_have_count(0)
    visit(page, "Failures")
    example = page.locator(".st-key-spot-examples-0 .ed-open").first
    first = example.inner_text()
    example.click()
    dialog = page.get_by_role("dialog")
    title, similar = dialog.locator(".ed-viewer-bar b"), dialog.locator(".ed-similar .ed-open")
    expect(title).to_have_text(first)
    expect(similar).to_have_count(6)
    assert first not in similar.all_inner_texts()
    second = similar.first.inner_text()
    similar.first.dblclick()
    expect(title).to_have_text(second)
    page.go_back()
    expect(title).to_have_text(first)
    page.reload()
    expect(title).to_have_text(first)
    expect(similar.first).to_have_text(second)
