"""The colours and letters by which agents are known, in every picture and plot."""

from string import ascii_uppercase

from hetero_mazes.validation import whole_number

# Six of Okabe and Ito's colours for colour-blind readers, then Paul Tol's indigo and wine.
AGENT_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#332288",
    "#882255",
)
PAPER = "#ffffff"
INK = "#1d2129"
FAINT_INK = "#666d78"
FLOOR = "#fafaf8"
GRID = "#d9dce1"
WALL = "#434a56"
HATCH = "#9aa1ac"
NEUTRAL = "#737a85"  # a goal that is nobody's, or an agent that the viewer cannot identify
COLLISION = "#e0002a"


def agent_colour(agent: int) -> str:
    """The agent's colour as `#rrggbb`. Colours repeat after eight agents; letters never do."""
    return AGENT_COLOURS[whole_number(agent, "agent") % len(AGENT_COLOURS)]


def agent_letter(agent: int) -> str:
    """`A` to `Z`, then `AA`, `AB` and so on, like the columns of a spreadsheet."""
    before, last = divmod(whole_number(agent, "agent"), len(ascii_uppercase))
    return (agent_letter(before - 1) if before else "") + ascii_uppercase[last]


def red_green_blue(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def mixed(colour: str, other: str, share_of_other: float) -> str:
    pairs = zip(red_green_blue(colour), red_green_blue(other), strict=True)
    return "#" + bytes(round(a + (b - a) * share_of_other) for a, b in pairs).hex()


def ink_on(colour: str) -> str:
    """White or near-black, whichever reads better on `colour`."""
    return INK if _is_light(colour) else PAPER


def on_paper(colour: str) -> str:
    """`colour`, dark enough for a letter on a pale ground."""
    return mixed(colour, INK, 0.45 if _is_light(colour) else 0.2)


def _is_light(colour: str) -> bool:
    red, green, blue = red_green_blue(colour)
    return 0.299 * red + 0.587 * green + 0.114 * blue > 150
