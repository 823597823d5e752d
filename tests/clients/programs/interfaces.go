// Lists the simulated interfaces, as the standard library and as device plugins find them.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"strings"

	"github.com/vishvananda/netlink"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	interfaces, err := net.Interfaces()
	check(err)
	for _, each := range interfaces {
		link, err := netlink.LinkByName(each.Name)
		// The machine's own come and go.
		if _, absent := os.Stat("/dev/.hcafs/sys/class/net/" + each.Name); absent != nil {
			continue
		}
		check(err)
		addresses, err := each.Addrs()
		check(err)
		width, err := os.ReadFile("/sys/class/net/" + each.Name + "/device/current_link_width")
		check(err)
		fmt.Printf("%s %s %s vfs=%d x%s %v\n", each.Name, link.Attrs().EncapType, link.Attrs().OperState,
			len(link.Attrs().Vfs), strings.TrimSpace(string(width)), addresses)
	}
}
