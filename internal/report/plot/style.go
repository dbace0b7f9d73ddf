package plot

import (
	"cmp"
	"fmt"
	"html/template"
	"image/color"
	"strings"

	"gonum.org/v1/plot/vg"
)

// A Colour is 0xRRGGBB.
type Colour uint32

// RGBA implements color.Color.
func (c Colour) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 255}.RGBA()
}

func (c Colour) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// Tint returns the colour thinned with white, to a strength from 0 to 1.
func (c Colour) Tint(strength float64) (tint Colour) {
	for _, shift := range []int{0, 8, 16} {
		tint |= Colour(255-strength*float64(255-uint8(c>>shift))) << shift
	}
	return tint
}

// Okabe and Ito's colours, which the colour-blind can tell apart, and a grey.
const (
	Black     Colour = 0x000000
	Blue      Colour = 0x0072b2
	Vermilion Colour = 0xd55e00
	Green     Colour = 0x009e73
	Purple    Colour = 0xcc79a7
	Orange    Colour = 0xe69f00
	Sky       Colour = 0x56b4e9
	Yellow    Colour = 0xf0e442
	Grey      Colour = 0xbbbbbb
)

const gridColour Colour = 0xdcdcdc

// Palette is for series of equal standing. Each shows on white and on near-black. The last four are from Paul Tol's sets.
var Palette = []Colour{Blue, Vermilion, Green, Purple, Orange, Sky, 0xaa3377, 0x999933, 0x8877dd, 0x44bbaa}

// themed are the colours that follow the page's theme.
var themed = map[Colour]string{Black: "var(--ink)", gridColour: "var(--rule)", Yellow: "var(--band)"}

// inTheme rewrites those as the library draws them.
var inTheme = func() *strings.Replacer {
	var pairs []string
	for colour, variable := range themed {
		pairs = append(pairs, strings.ToUpper(colour.String()), variable)
	}
	return strings.NewReplacer(pairs...)
}()

// CSS returns the colour for a page that defines the theme's variables.
func (c Colour) CSS() template.CSS { return template.CSS(cmp.Or(themed[c], c.String())) }

// A Style is a colour and a line. With no width, points are not joined.
type Style struct {
	Colour Colour
	Width  float64
	Dashed bool
}

// Nth returns the style of one of many series. When the colours run out, they
// come again with dashes.
func Nth(i int) Style { return Style{Palette[i%len(Palette)], 1.4, i/len(Palette)%2 == 1} }

func (s Style) dashes() []vg.Length {
	if s.Dashed {
		return []vg.Length{5, 3}
	}
	return nil
}

func (s Style) radius() float64 {
	if 0 < s.Width && s.Width < 1 {
		return 1.4
	}
	return 2.3
}
