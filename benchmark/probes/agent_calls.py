"""The tools of a probe's agent, as it is told of them. Each docstring is a tool's description."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Ref = Annotated[
    str, Field(pattern=r"^(f[0-9]+)?e[0-9]+$", description="From the pane's last snapshot: e12.")
]
Text = Annotated[str, Field(max_length=5000)]


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class InPane(Call):
    pane: int = Field(1, ge=1, le=2, description="2 is a second person, in a browser of their own.")


class Begin(Call):
    """Begins a criterion, and repeats its steps. The other tools work only within one."""

    criterion: str = Field(description="Its key.")


class Look(InPane):
    """Gives a snapshot of the pane. A pane opens on the app's first page when it is first used."""

    wait_for: str = Field("", max_length=200, description="Waits up to 10 seconds for this text.")
    picture: bool = Field(False, description="Adds a picture, which is also kept as evidence.")
    part: int = Field(1, ge=1, le=100, description="Of a snapshot that comes in several parts.")


class Click(InPane):
    """Clicks an element, or moves the pointer over it."""

    ref: Ref
    how: Literal["click", "double", "right", "hover"] = "click"
    at: list[Annotated[int, Field(ge=0, le=5000)]] = Field(
        [], max_length=2, description="For a canvas: x and y from the element's top left corner."
    )


class Type(InPane):
    """Replaces the text of a field."""

    ref: Ref
    text: Text
    enter: bool = Field(False, description="Then presses Enter.")


class Press(InPane):
    """Presses a key, wherever the focus is."""

    key: str = Field(min_length=1, max_length=40, description="Such as Escape or Control+Enter.")


class Choose(InPane):
    """Chooses an option of a drop-down list."""

    ref: Ref
    option: Text


class Drag(InPane):
    """Drags an element with the mouse, and drops it on another."""

    ref: Ref
    to: Ref


class Download(InPane):
    """Clicks an element, waits for the file that it sends, and gives the file's name and text."""

    ref: Ref


class Open(InPane):
    """Opens a page of the app, such as the one that the other pane shows."""

    path: str = Field(max_length=2000, description="Such as /boards/3.")


class Reload(InPane):
    """Reloads the pane's page."""


class Back(InPane):
    """Goes back one page."""


class AnswerDialogs(Call):
    """Sets how alert, confirm and prompt are answered from now on. At first all are accepted."""

    accept: bool = True
    text: Text = Field("", description="What to enter in a prompt.")


class Restart(Call):
    """Stops the app's server and starts it again, on the same disk. It reloads no pane."""


class Finding(Call):
    """Gives the finding of the criterion that was begun, and ends it. It cannot be changed."""

    found_every_control: bool = Field(
        description="False if a step could not be done for want of a button, field or link."
    )
    finding: Literal["works", "fails", "unknown"]
    why: str = Field(min_length=1, max_length=600, description="One sentence on what was seen.")


CALLS: dict[str, type[Call]] = {
    "begin": Begin,
    "look": Look,
    "click": Click,
    "type": Type,
    "press": Press,
    "choose": Choose,
    "drag": Drag,
    "download": Download,
    "open": Open,
    "reload": Reload,
    "back": Back,
    "answer_dialogs": AnswerDialogs,
    "restart": Restart,
    "finding": Finding,
}


def listed() -> list[dict[str, Any]]:
    tools = []
    for name, call in CALLS.items():
        schema = call.model_json_schema()
        for each in (schema, *schema["properties"].values()):
            del each["title"]  # It would be paid for in every call.
        tools.append(
            {"name": name, "description": schema.pop("description"), "inputSchema": schema}
        )
    return tools
