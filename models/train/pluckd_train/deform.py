"""DCNv3 in standard operators, so that TensorRT needs no plugin."""

from torch import Tensor, nn
from torch.nn import functional

TAPS = 9
# The paper gives no group count; 2 reproduces the 7.4 GFLOPs of its table.
GROUPS = 2


class DCNv3(nn.Module):
    """A 3x3 filter whose taps move, and are weighted, as the input around each pixel says."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.values = nn.Conv2d(channels, channels, 1)
        self.guide = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.guide_norm = nn.LayerNorm(channels, eps=1e-6)
        self.offsets = nn.Conv2d(channels, GROUPS * TAPS * 2, 1)  # in pixels, x before y
        self.weights = nn.Conv2d(channels, GROUPS * TAPS, 1)
        self.output = nn.Conv2d(channels, channels, 1)
        for layer in (self.values, self.output):
            nn.init.xavier_uniform_(layer.weight)
        for parameter in (*self.offsets.parameters(), *self.weights.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        _, channels, h, w = map(int, x.shape)
        guide = functional.gelu(self.guide_norm(self.guide(x).permute(0, 2, 3, 1))).permute(0, 3, 1, 2)
        offsets = self.offsets(guide).float().reshape(-1, TAPS, 2, h * w).transpose(2, 3).reshape(-1, TAPS * h, w, 2)
        weights = self.weights(guide).reshape(-1, 1, TAPS, h * w).softmax(2)

        # The taps' resting places are added by row and by column, which keeps the constants in the file small.
        # Sampling gives zeros outside the map, which is all that the original's padding does.
        rows = [[[dx, y + dy + 0.5]] for dx in (-1, 0, 1) for dy in (-1, 0, 1) for y in range(h)]
        columns = [[column + 0.5, 0] for column in range(w)]
        to_unit = offsets.new_tensor([2 / w, 2 / h])
        grid = offsets * to_unit + offsets.new_tensor(rows) * to_unit + (offsets.new_tensor(columns) * to_unit - 1)
        values = self.values(x).reshape(-1, channels // GROUPS, h, w)
        sampled = functional.grid_sample(values, grid, align_corners=False).view(-1, channels // GROUPS, TAPS, h * w)
        out: Tensor = self.output((sampled * weights).sum(2).view(-1, channels, h, w))
        return out
