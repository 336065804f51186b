"""The page for a study's own prices. It names models, so it counts as configuration."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from benchmark.studies.models import Study
from benchmark.transcripts.list_prices import list_version
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.prices import PriceList, priced_name
from grading.access.edit_form import EditForm
from grading.access.permissions import Need, SignedInRequest, requires
from grading.studies.prices import models_used, remove_price, set_price


def _rate(label: str, **options: Any) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=0, max_value=100_000, **options)


class PriceForm(EditForm):
    model = forms.CharField(max_length=200, help_text="As the transcripts name it.")
    input = _rate("Input")
    cache_read = _rate("Cache read", required=False, help_text="Blank: as input.")
    cache_write = _rate("Cache write", required=False, help_text="Blank: as input.")
    output = _rate("Output")

    def clean_model(self) -> str:
        model: str = self.cleaned_data["model"]
        if not plain(model):
            raise forms.ValidationError("A model's name needs a letter or a digit.")
        return model


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "HEAD", "POST"])
def prices(request: SignedInRequest, study: Study) -> HttpResponse:
    own = {plain(price.model): price for price in study.prices.all()}
    model = request.GET.get("model", "")
    initial = vars(own[plain(model)]) if plain(model) in own else {"model": model}
    form = PriceForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        set_price(study, actor=request.user, **form.cleaned_data)
        messages.success(request, "The price is saved, and the costs are worked out again.")
        return redirect("prices", study.slug)
    known, models = PriceList(own.values()), []
    for used, tier, runs in models_used(study):
        name = priced_name(used, tier)
        models.append((name, runs, plain(name) in own, known.source_for(used, tier)))
    context = {
        "form": form,
        "prices": own.values(),
        "models": models,
        "list_version": list_version(),
    }
    return render(request, "console/prices.html", context, status=400 if form.errors else 200)


@requires(Need.CONFIGURATION)
@require_POST
def remove(request: SignedInRequest, study: Study, price_id: int) -> HttpResponse:
    remove_price(get_object_or_404(study.prices, pk=price_id), actor=request.user)
    messages.success(request, "The price is removed, and the costs are worked out again.")
    return redirect("prices", study.slug)
