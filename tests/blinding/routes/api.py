"""An operation is named by its method and its view, and its route by the view alone."""

import re

OPERATIONS = {
    "signed in": "GET:get_me",
    "results": """GET:get_study GET:list_tables GET:read_table GET:download_table GET:get_report
        GET:get_comparison GET:get_agreement GET:download_results GET:list_findings""",
    "configuration": """GET:list_runs POST:push_run GET:get_run GET:download_revision
        GET:download_transcript GET:get_smoke GET:list_waiting_corrections GET:get_correction
        POST:take_up_correction POST:put_back_correction POST:post_result POST:rename_run
        GET:get_run_deletion DELETE:delete_run GET:get_study_deletion DELETE:delete_study
        GET:download_evidence GET:list_revisions POST:post_findings GET:download_finding_file""",
    "owner": "GET:get_account_deletion DELETE:delete_account",
}
CLASSES = {
    **OPERATIONS,
    "public": "api-start api-root api-docs api-description",
    # The routes are walked with a cookie and no token. `api` has an operation that does not exist.
    "closed": " ".join(["api", *re.findall(r":(\w+)", " ".join(OPERATIONS.values()))]),
}
NAMING = """GET:get_study GET:read_table GET:download_table GET:get_report GET:list_runs GET:get_run
    GET:download_revision GET:download_transcript GET:get_smoke GET:list_waiting_corrections
    GET:get_correction POST:take_up_correction POST:put_back_correction GET:get_comparison
    GET:download_evidence GET:list_revisions GET:list_findings GET:download_finding_file"""
# Each is asked in turn: by the configuration, and wrongly, since an error may list the names.
QUERIES = {
    "GET:get_report": ["?by=model", "?where=model=none"],
    "GET:get_comparison": ["?factor=model&a=Wombat+9&b=Dingo+2", "?factor=model&a=x&b=y"],
    "GET:list_runs": ["", "?name=quokka_run_7", "?limit=0"],
    "GET:get_smoke": ["", "?run=quokka_run_7"],
}


def plant(planted):
    return {"operation": "none", "username": "exporter"}
