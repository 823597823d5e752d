// Lists the RDMA devices with vishvananda/netlink, which refuses any sender but port 0.
// With two arguments, it first renames a device.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/vishvananda/netlink"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) == 3 {
		link, err := netlink.RdmaLinkByName(os.Args[1])
		check(err)
		check(netlink.RdmaLinkSetName(link, os.Args[2]))
	}
	links, err := netlink.RdmaLinkList()
	check(err)
	for _, link := range links {
		fmt.Println(link.Attrs.Name, link.Attrs.NodeGuid)
	}
}
