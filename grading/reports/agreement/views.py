from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.reports.controls import filters_of
from grading.reports.options import Selection
from grading.reports.render.wording import scope as scope_in_words
from grading.reports.sections.content import Content
from grading.reports.sections.showing import captioned
from grading.reports.views import frame_of, refusal


@requires(Need.RESULTS)
@require_safe
def agreement(request: SignedInRequest, study: Study) -> HttpResponse:
    # Late: only this page pays for importing NumPy.
    from grading.reports.agreement import wording
    from grading.reports.agreement.data import StudyAgreement

    try:
        selection = Selection.from_query(request.GET)
        scope = selection.scope(study)
    except BadInput as error:
        return refusal(request, study, "agreement", error)
    found, caption = StudyAgreement(scope), list(scope_in_words(scope))
    cards = wording.cards(found, wording.MOST_CRITERIA)
    content = Content(wording.headline(found), wording.tiles(found), cards)
    context = frame_of(request, study, "agreement", selection) | filters_of(scope, selection)
    context |= {
        "report": scope,
        "content": captioned(content, caption),
        "scope": caption,
        "notes": list(wording.notes(found)),
        "open_disputes": found.open_disputes,
    }
    return render(request, "reports/agreement.html", context)
