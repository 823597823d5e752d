// Finds adapters, their links and their virtual functions, as Kubernetes device plugins do.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/vishvananda/netlink"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func namesIn(directory string) []string {
	var names []string
	for _, path := range must(filepath.Glob(directory)) {
		names = append(names, filepath.Base(path))
	}
	return names
}

func main() {
	fmt.Println("mode", must(netlink.RdmaSystemGetNetnsMode()))
	for _, function := range must(filepath.Glob(os.Args[1] + "/bus/pci/devices/*")) {
		if strings.TrimSpace(string(must(os.ReadFile(function+"/vendor")))) != "0x15b3" {
			continue
		}
		link := must(netlink.LinkByName(namesIn(function + "/net/*")[0]))
		if err := netlink.LinkSetUp(link); err != nil {
			log.Fatal(err)
		}
		device := must(netlink.RdmaLinkByName(namesIn(function + "/infiniband/*")[0]))
		verbs := "/dev/infiniband/" + namesIn(function + "/infiniband_verbs/*")[0]
		fmt.Println(device.Attrs.Name, link.Attrs().Name, link.Attrs().EncapType,
			"vfs", len(link.Attrs().Vfs), len(namesIn(function+"/virtfn*")),
			verbs, must(os.Stat(verbs)).Mode()&os.ModeCharDevice != 0)
	}
}
