def test_panes_may_take_the_addresses_that_firefox_gives_an_apps_downloads(db, client):
    policy = client.get("/sign-in/").headers["Content-Security-Policy"]
    sources = {name: rest for name, *rest in map(str.split, policy.split(";"))}
    assert set(sources["frame-src"]) == {"'self'", "*.firsttry.localhost:*", "blob:", "data:"}
