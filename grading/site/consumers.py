from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.http import Http404

from benchmark.jobs.notices import study_topic
from grading.accounts.access import Need, study_for
from grading.accounts.models import Person


class NoticeConsumer(AsyncJsonWebsocketConsumer):
    """Passes on notices to a signed-in page of the dashboard itself."""

    def authorise(self, person: Person, **route: Any) -> list[str]:
        """Returns the topics to follow, or raises Http404."""
        raise Http404

    async def connect(self) -> None:
        scope: Any = self.scope
        headers = dict(scope["headers"])
        # Apps under test are same-site neighbours, so their sockets would carry our cookies.
        same_origin = headers.get(b"origin", b"").partition(b"://")[2] == headers.get(b"host")
        try:
            if not (same_origin and scope["user"].is_authenticated):
                raise Http404
            authorise = database_sync_to_async(self.authorise)
            self.groups = await authorise(scope["user"], **scope["url_route"]["kwargs"])
        except Http404:
            await self.close()
            return
        for topic in self.groups:
            await self.channel_layer.group_add(topic, self.channel_name)
        await self.accept()
        await self.opened()

    async def opened(self) -> None:
        """Runs once the socket is accepted."""

    async def receive(self, *frames: Any, **named_frames: Any) -> None:
        """Pages write through ordinary views, never through a socket."""

    async def notice(self, message: dict[str, Any]) -> None:
        await self.send_json({"event": message["event"]})


class StudyConsumer(NoticeConsumer):
    def authorise(self, person: Person, **route: Any) -> list[str]:
        study, standing = study_for(person, route["slug"], Need.MEMBER)
        if not (standing.allows(Need.RESULTS) or standing.allows(Need.MANAGE)):
            raise Http404
        return [study_topic(study.pk)]
